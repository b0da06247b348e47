# For nginx.
greeting: hello
status: 200
maxBody: 1m
workers: 1

# For the scheduler extender.
extender.yaml: |
  apiVersion: hotconf/v1
  kind: NodePolicy
  metadata: {name: batch-placement}
  spec:
    podSelector: {matchLabels: {tier: batch}}
    require: {matchLabels: {pool: spot}}
