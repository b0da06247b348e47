# The rights of the user in the agents' kubeconfig. RBAC cannot narrow `create` to one name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: hotconf-static-pods, namespace: kube-system}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [control-plane]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [hotconf-static-pods]
    verbs: [get, list, watch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hotconf-static-pods, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hotconf-static-pods}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: hotconf-static-pods}
