apiVersion: v1
kind: ConfigMap
metadata:
  name: yunikorn-configs
data:
  admissionController.filtering.bypassNamespaces: ^kube-
binaryData:
  # gzip -n < queues.yaml | base64 -w0
  queues.yaml.gz: H4sIAAAAAAAAA12NQQrCQBAE73lFk6PoQZAc5gN5x2QdcSGb0dlZMYh/NxGFJH2sLrpvbB496pCpAg4YOAnhLBcuvU8EuBcp8m3n/A1T9R/aKkutYw/XBQdy6VJ0Dj2h3tWryiRrsbBempP4SXglSWojoTm1cY9HUJsOjs27+gBBZgOzxAAAAA==
