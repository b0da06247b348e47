# Beside Grafana, whose dashboard provider is provider.yaml. Each ConfigMap with the label
# grafana_dashboard, in any namespace, supplies dashboards; a broken one holds up no other.
version: 1
schema: schema.yaml
stateDir: /var/lib/hotconf
kubernetes: {}
sources:
  - configMap: {selector: grafana_dashboard, namespace: "*"}
    keys: ["*.json", "*.json.gz"]
    keyTemplate: "{annotation:grafana_folder:General}/{namespace}_{name}_{key}"
outputs:
  - name: dashboards
    directory: /var/lib/grafana/dashboards
    layout: plain  # Grafana's users report duplicate dashboards under ..data.
    notify:
      url: http://127.0.0.1:3000/api/admin/provisioning/dashboards/reload
      basicAuth:
        usernameFile: /etc/grafana-admin/admin-user
        passwordFile: /etc/grafana-admin/admin-password
