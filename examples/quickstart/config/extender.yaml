# Save a change, and the next answer follows it. A mistake changes nothing, and is reported.
apiVersion: hotconf/v1
kind: NodePolicy
metadata: {name: batch-placement}
spec:
  podSelector:
    matchLabels: {tier: batch}
  require:
    matchLabels: {pool: spot}
