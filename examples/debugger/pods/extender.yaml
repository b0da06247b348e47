apiVersion: hotconf/v1
kind: NodePolicy
metadata: {name: batch-on-spot}
spec:
  podSelector: {matchLabels: {tier: batch}}
  require: {matchLabels: {pool: spot}}
  prefer:
    - {weight: 3, nodeSelector: {matchLabels: {zone: a}}}
    - {weight: 1, nodeSelector: {matchLabels: {zone: b}}}
---
apiVersion: telemetry.intel.com/v1alpha1
kind: TASPolicy
metadata: {name: cool, namespace: shop}
spec:
  strategies:
    dontschedule:
      rules: [{metricname: cpu_temp, operator: GreaterThan, target: 85}]
    scheduleonmetric:
      rules: [{metricname: cpu_temp, operator: LessThan}]
