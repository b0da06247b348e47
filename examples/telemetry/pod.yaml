apiVersion: v1
kind: Pod
metadata:
  generateName: stays-cool-
  namespace: default
  labels: {telemetry-policy: cool}
spec:
  containers:
    - {name: main, image: "registry.k8s.io/pause:3.10"}
