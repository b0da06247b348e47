# What the debugger itself needs. Bind it to the agent's service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hotconf-debugger}
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # For /debug/pods/.
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [telemetry.intel.com], resources: [taspolicies], verbs: [list, watch]}
  - {apiGroups: [custom.metrics.k8s.io], resources: ["*"], verbs: [get]}
  # For /debug/placements/.
  - apiGroups: [cluster.open-cluster-management.io]
    resources:
      - addonplacementscores
      - managedclusters
      - managedclustersetbindings
      - managedclustersets
      - placementdecisions
      - placements
    verbs: [list, watch]
