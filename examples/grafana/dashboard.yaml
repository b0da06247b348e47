apiVersion: v1
kind: ConfigMap
metadata:
  name: checkout
  labels: {grafana_dashboard: "1"}
  annotations: {grafana_folder: Shop}
data:
  overview.json: |
    {"uid": "checkout", "title": "Checkout", "panels": []}
