apiVersion: podtolerationrestriction.admission.k8s.io/v1alpha1
kind: Configuration
default:
  - {key: pool, operator: Equal, value: general, effect: NoSchedule}
whitelist:
  - {key: pool, operator: Exists}
  # Added to every pod that asks for CPU or memory.
  - {key: node.kubernetes.io/memory-pressure, operator: Exists, effect: NoSchedule}
  # Added to every pod by the API server.
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}
