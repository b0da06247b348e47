apiVersion: v1
kind: ConfigMap
metadata:
  name: yunikorn-defaults
data:
  service.clusterId: example
  service.schedulingInterval: 2s
  admissionController.filtering.bypassNamespaces: ^kube-system$,^monitoring$
  queues.yaml: |
    partitions:
      - name: default
        queues:
          - name: root
            submitacl: "*"
