{{- if include "hotconf.hasAgent" . }}
apiVersion: apps/v1
kind: Deployment
{{ include "hotconf.metadata" (list . "") }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "hotconf.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {{- merge (include "hotconf.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        # hotconf reads its agent file at the start, so a change to that rolls the pods.
        checksum/agent: {{ print (include "hotconf.agentFile" .) (toJson .Values.files) | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "hotconf.name" . | quote }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hotconf
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, -c, /etc/hotconf/agent.yaml, --log-format, json]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
          ports:
            {{- range $name, $port := include "hotconf.ports" . | fromYaml }}
            - {name: {{ $name }}, containerPort: {{ $port }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            preStop:
              sleep: {seconds: 5}  # Serves on until the Service has stopped sending to it.
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: agent, mountPath: /etc/hotconf, readOnly: true}
            - {name: tls, mountPath: /etc/hotconf-tls, readOnly: true}
            - {name: run, mountPath: /run/hotconf}
            - {name: state, mountPath: /var/lib/hotconf}
      volumes:
        - name: agent
          configMap: {name: {{ include "hotconf.name" . }}-agent}
        - name: tls
          secret: {secretName: {{ include "hotconf.name" . }}-tls, defaultMode: 288}  # 0440
        - name: run
          emptyDir: {medium: Memory}
        - name: state
          emptyDir: {}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "hotconf.selector" . | nindent 14 }}
      {{- include "hotconf.placement" . | nindent 6 }}
{{- if .Values.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "hotconf.metadata" (list . "") }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow  # A pod that is not ready must not hold up a drain.
  selector:
    matchLabels: {{- include "hotconf.selector" . | nindent 6 }}
{{- end }}
{{- end }}
