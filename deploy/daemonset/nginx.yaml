# nginx on every node, with hotconf as a native sidecar that keeps its files equal to the ConfigMap
# `nginx`, and takes each edit to the nodes in waves. docs/deploy.md says how to apply it.
apiVersion: v1
kind: Namespace
metadata: {name: nginx}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: nginx, namespace: nginx}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nginx-hotconf, namespace: nginx}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [nginx], verbs: [list, watch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [hotconf-rollout]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nginx-hotconf, namespace: nginx}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nginx-hotconf}
subjects:
  - {kind: ServiceAccount, name: nginx, namespace: nginx}
---
# The waves select nodes by their labels.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nginx-hotconf}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nginx-hotconf}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nginx-hotconf}
subjects:
  - {kind: ServiceAccount, name: nginx, namespace: nginx}
---
# Where a halted rollout is recorded. It is made here, so that the agents need no right to create.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: hotconf-rollout, namespace: nginx}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: nginx-hotconf, namespace: nginx}
data:
  agent.yaml: |
    version: 1
    stateDir: /var/lib/hotconf/state
    kubernetes: {}
    sources:
      - configMap: {name: nginx}
        name: app
        rollout:
          waves:
            - nodeSelector: {matchLabels: {canary: "true"}}
            - {percent: 10, after: 5m}
            - {after: 20m}
    admin: {listen: "unix:/run/hotconf/admin.sock"}
    metrics: {listen: ":9533"}
    outputs:
      - name: nginx
        directory: /etc/nginx/live
        notify: {signal: HUP, pidFile: /run/nginx/nginx.pid}
        # A node on which this fails puts the old files back, and halts the later waves.
        verify: {url: "http://127.0.0.1:8080/healthz", timeout: 10s, for: 1m}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: nginx, namespace: nginx}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: nginx}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nginx}
    spec:
      serviceAccountName: nginx
      # One process namespace and one user, so that hotconf may signal nginx with no capability.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: hotconf
          restartPolicy: Always  # This makes it a sidecar: it starts before nginx, and stops after.
          image: hotconf:0.1.0  # Built from deploy/Containerfile, in a registry of yours.
          args: [run, -c, /etc/hotconf/agent.yaml, --log-format, json]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: metrics, containerPort: 9533}
          # The kubelet starts nginx when this passes, which is once the files are written.
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            failureThreshold: 600
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: agent, mountPath: /etc/hotconf, readOnly: true}
            - {name: hotconf-run, mountPath: /run/hotconf}
            - {name: state, mountPath: /var/lib/hotconf}
            - {name: live, mountPath: /etc/nginx/live}
            - {name: nginx-run, mountPath: /run/nginx}
      containers:
        - name: nginx
          image: docker.io/library/nginx:1.28
          command: [nginx, -c, /etc/nginx/live/nginx.conf, -g, "daemon off;"]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: live, mountPath: /etc/nginx/live, readOnly: true}
            - {name: nginx-run, mountPath: /run/nginx}
      volumes:
        - name: agent
          configMap: {name: nginx-hotconf}
        - name: hotconf-run
          emptyDir: {medium: Memory}
        - name: state
          emptyDir: {}
        - name: live
          emptyDir: {}
        - name: nginx-run
          emptyDir: {medium: Memory}
