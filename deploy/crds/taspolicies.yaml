# TASPolicy, as hotconf reads it. A cluster that has the definition of Telemetry Aware Scheduling
# can keep that one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: taspolicies.telemetry.intel.com
spec:
  group: telemetry.intel.com
  scope: Namespaced
  names: {kind: TASPolicy, listKind: TASPolicyList, plural: taspolicies, singular: taspolicy}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Mode, type: string, jsonPath: ".metadata.annotations.hotconf/mode"}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            Places pods by node metrics. A pod of the same namespace picks it with the label
            telemetry-policy.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [strategies]
              properties:
                strategies:
                  description: >-
                    Any of dontschedule (refuse violating nodes), scheduleonmetric (rank nodes by the
                    first rule), deschedule and labeling (label violating nodes). Any other name
                    disables the policy.
                  type: object
                  additionalProperties:
                    type: object
                    required: [rules]
                    properties:
                      policyName:
                        description: Ignored.
                        type: string
                      logicalOperator:
                        description: Whether a node violates when any rule fires (the default) or all do.
                        type: string
                        enum: [anyOf, allOf]
                      rules:
                        type: array
                        items:
                          description: Fires for a node whose value for the metric compares so with the target.
                          type: object
                          required: [metricname, operator]
                          properties:
                            metricname: {type: string, pattern: "^[A-Za-z0-9_-]+$"}
                            operator: {type: string, enum: [LessThan, GreaterThan, Equals]}
                            target: {type: integer, format: int64}
                            labels:
                              description: For labeling; each is key=value.
                              type: array
                              items: {type: string}
