# For Grafana's provisioning/dashboards folder.
apiVersion: 1
providers:
  - name: hotconf
    type: file
    options:
      path: /var/lib/grafana/dashboards
      foldersFromFilesStructure: true
