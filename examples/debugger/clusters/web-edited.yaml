apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: web, namespace: shop}
spec:
  numberOfClusters: 2
  predicates:
    - requiredClusterSelector:
        labelSelector: {matchLabels: {env: prod}}
  prioritizerPolicy:
    configurations:
      - {scoreCoordinate: {builtIn: ResourceAllocatableCPU}, weight: 1}
  tolerations: [{key: gpu, operator: Exists}]
