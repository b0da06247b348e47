# nginx on every node, with hotconf as a native sidecar that keeps its files equal to the ConfigMap
# `nginx`, and takes each edit to the nodes in waves. docs/tutorial.md says how to apply it.
apiVersion: v1
kind: Namespace
metadata: {name: nginx}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: nginx, namespace: nginx}
---
# RBAC cannot narrow the Role's rights to write by a label or the form of a name, so this does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: nginx-hotconf-writes}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        operations: [CREATE, UPDATE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [controllerrevisions]
        operations: [CREATE, DELETE]
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:nginx:nginx'
  variables:
    - name: metadata
      expression: "request.operation == 'DELETE' ? oldObject.metadata : object.metadata"
    - {name: isLease, expression: request.resource.resource == 'leases'}
    - {name: isNewRevision, expression: "!variables.isLease && request.operation == 'CREATE'"}
  validations:
    - message: hotconf may write only its own Leases
      expression: >-
        !variables.isLease || variables.metadata.name.matches('^hotconf-rollout(-[0-9a-f]{16})?$')
    - message: hotconf may create and delete only revisions with the label hotconf/source
      expression: >-
        variables.isLease ||
        variables.metadata.?labels[?'hotconf/source'].orValue('').matches('^[0-9a-f]{16}$')
    - message: a revision is named hotconf-DIGEST, and has no owner, finalizer or foreign label
      expression: >-
        !variables.isNewRevision ||
        object.metadata.name.matches('^hotconf-[0-9a-f]{32}$') &&
        object.metadata.labels.all(label, label.startsWith('hotconf/')) &&
        !has(object.metadata.ownerReferences) && !has(object.metadata.finalizers)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: nginx-hotconf-writes}
spec:
  policyName: nginx-hotconf-writes
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: nginx}
---
# New pods start from a revision, so no agent may invent one. This is a policy apart because a
# missing parameter denies all that a policy selects, whoever asks.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: nginx-hotconf-revisions}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: hotconf/source, operator: Exists}]
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [controllerrevisions]
        operations: [CREATE]
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:nginx:nginx'
  variables:
    - {name: copy, expression: dyn(object).data}
  validations:
    - message: a revision must hold the source's ConfigMap, and nothing else
      expression: >-
        variables.copy.apiVersion == 'v1' && variables.copy.kind == 'ConfigMap' &&
        variables.copy.metadata ==
        {'namespace': string(params.metadata.namespace), 'name': string(params.metadata.name)} &&
        variables.copy.all(key, key in ['apiVersion', 'kind', 'metadata', 'data', 'binaryData'])
    - message: a revision must equal what the ConfigMap holds now
      expression: >-
        variables.copy.?data == dyn(params).?data &&
        variables.copy.?binaryData == dyn(params).?binaryData
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: nginx-hotconf-revisions}
spec:
  policyName: nginx-hotconf-revisions
  validationActions: [Deny]
  paramRef: {name: nginx, namespace: nginx, parameterNotFoundAction: Deny}
  matchResources:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: nginx}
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
    verbs: [list, watch]
  # That Lease, and one for each agent's report.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  # Good contents, for pods that start while the newest is halted or on its way.
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, create, delete]}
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
# Where the agents record passes and halts.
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
        copy: ["**/*"]
        render: [{file: hotconf-mark.conf, template: mark.conf.mustache}]
        notify: {signal: HUP, pidFile: /run/nginx/nginx.pid}
        # nginx stays healthy when it refuses a reload, so it must show the new files' mark. A node
        # on which it does not puts the old files back, and halts the later waves.
        verify:
          url: http://127.0.0.1:8080/healthz
          contains: "{mark}"
          timeout: 20s
          interval: 2s  # Just after a reload, old workers still answer beside the new.
          for: 1m
  # The ConfigMap `nginx` must include the rendered file in its location /healthz.
  mark.conf.mustache: |
    return 200 "ok {{hotconf.mark}}";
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
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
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
