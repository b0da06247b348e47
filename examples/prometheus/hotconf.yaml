# Beside Prometheus, which is started with:
#   prometheus --config.file=/etc/prometheus/live/prometheus.yml --web.enable-lifecycle
# The configuration is stored gzipped, so that it can outgrow a ConfigMap's 1 MiB:
#   gzip -k prometheus.yml && kubectl create configmap prometheus --from-file=prometheus.yml.gz
version: 1
stateDir: /var/lib/hotconf
kubernetes: {}
sources:
  - configMap: {name: prometheus}
outputs:
  - name: prometheus
    directory: /etc/prometheus/live
    check: [promtool, check, config, "{dir}/prometheus.yml"]
    notify: {url: "http://127.0.0.1:9090/-/reload"}
