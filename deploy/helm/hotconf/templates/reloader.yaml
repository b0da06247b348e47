{{- define "hotconf.reloaderRules" -}}
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments, daemonsets, statefulsets], verbs: [list, patch]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [get, list]}
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, create, delete]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- if .argoRollouts }}
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, patch]}
{{- end }}
{{- if and (not .namespaces) (contains "--namespace-selector" (join " " .args)) }}
- {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
{{- end }}
{{- end }}

{{- define "hotconf.reloaderHomeRules" -}}
- {apiGroups: [""], resources: [configmaps], verbs: [list, create, update]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [stakater-reloader-lock], verbs: [get, update]}
{{- end }}

{{- if .Values.reloader.enabled }}
{{- $values := .Values.reloader }}
{{- $name := print (include "hotconf.name" .) "-reloader" }}
{{- $selector := dict "app.kubernetes.io/name" "hotconf-reloader" "app.kubernetes.io/instance" .Release.Name }}
{{- $rules := dict }}
{{- range $values.namespaces | default (list "*") }}
  {{- $_ := set $rules . (include "hotconf.reloaderRules" $values | fromYamlArray) }}
{{- end }}
{{- $home := include "hotconf.reloaderHomeRules" . | fromYamlArray }}
{{- $_ := set $rules .Release.Namespace (concat (get $rules .Release.Namespace | default list) $home) }}
apiVersion: v1
kind: ServiceAccount
{{ include "hotconf.metadata" (list . "-reloader") }}
{{- include "hotconf.grants" (list . "-reloader" $rules) }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "hotconf.metadata" (list . "-reloader") }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (deepCopy $selector) (include "hotconf.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ quote $name }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hotconf
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - reloader
            - --enable-ha
            - --log-format=json
            {{- with $values.namespaces }}
            - {{ print "--namespaces=" (join "," .) | quote }}
            {{- end }}
            {{- if $values.argoRollouts }}
            - --is-Argo-Rollouts=true
            {{- end }}
            {{- range $values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - {name: RELOADER_DEPLOYMENT_NAME, value: {{ quote $name }}}
            {{- range $values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /live, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 5
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- toYaml $selector | nindent 14 }}
      {{- include "hotconf.placement" . | nindent 6 }}
{{- end }}
