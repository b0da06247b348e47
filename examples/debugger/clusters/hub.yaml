# The objects on a hub that decide placements.
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata: {name: fleet}
spec:
  clusterSelector: {selectorType: LabelSelector, labelSelector: {}}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: fleet, namespace: shop}
spec: {clusterSet: fleet}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: oslo, labels: {env: prod}}
status: {allocatable: {cpu: "16"}, capacity: {cpu: "16"}}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: rome, labels: {env: prod}}
status: {allocatable: {cpu: "64"}, capacity: {cpu: "64"}}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: pune, labels: {env: prod}}
status: {allocatable: {cpu: "32"}, capacity: {cpu: "32"}}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: lima, labels: {env: prod}}
spec:
  taints: [{key: gpu, effect: NoSelect, timeAdded: "2026-03-01T09:00:00Z"}]
status: {allocatable: {cpu: "128"}, capacity: {cpu: "128"}}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: kobe, labels: {env: test}}
status: {allocatable: {cpu: "8"}, capacity: {cpu: "8"}}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: PlacementDecision
metadata:
  name: web-decision-1
  namespace: shop
  labels: {cluster.open-cluster-management.io/placement: web}
status:
  decisions: [{clusterName: oslo, reason: ""}, {clusterName: rome, reason: ""}]
