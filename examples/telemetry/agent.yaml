# Keeps pods off hot nodes, with temperatures straight from Prometheus.
version: 1
kubernetes: {}
sources:
  - directory: policies
extender:
  listen: 127.0.0.1:9001
  unsafe: true  # Plain HTTP, for a scheduler on the same host. Anywhere else, use `tls`.
  wakePods: true
  metrics:
    interval: 5s
    prometheus:
      url: http://127.0.0.1:9090
      queries:
        cpu_temp: max by (node) (node_hwmon_temp_celsius)
