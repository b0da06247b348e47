global:
  scrape_interval: 30s
  external_labels:
    cluster: example
scrape_configs:
  - job_name: prometheus
    static_configs:
      - targets: ["127.0.0.1:9090"]
