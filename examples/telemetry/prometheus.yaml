# Scrapes each node's node_exporter. The label `node` must be the Node's name in Kubernetes.
global:
  scrape_interval: 5s
scrape_configs:
  - job_name: nodes
    static_configs:
      - {targets: ["node-a:9100"], labels: {node: node-a}}
      - {targets: ["node-b:9100"], labels: {node: node-b}}
