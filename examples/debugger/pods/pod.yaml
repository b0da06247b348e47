apiVersion: v1
kind: Pod
metadata:
  name: report
  namespace: shop
  labels: {tier: batch, telemetry-policy: cool}
spec:
  containers: [{name: report, image: registry.example/report:1}]
