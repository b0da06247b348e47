apiVersion: telemetry.intel.com/v1alpha1
kind: TASPolicy
metadata: {name: cool, namespace: default}
spec:
  strategies:
    dontschedule:
      rules: [{metricname: cpu_temp, operator: GreaterThan, target: 85}]
    scheduleonmetric:
      rules: [{metricname: cpu_temp, operator: LessThan}]
    deschedule:
      rules: [{metricname: cpu_temp, operator: GreaterThan, target: 85}]
    labeling:
      rules: [{metricname: cpu_temp, operator: GreaterThan, target: 70, labels: [heat=high]}]
