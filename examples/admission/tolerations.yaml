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
  # Added to every pod of a DaemonSet; the last only with hostNetwork.
  - {key: node.kubernetes.io/disk-pressure, operator: Exists, effect: NoSchedule}
  - {key: node.kubernetes.io/pid-pressure, operator: Exists, effect: NoSchedule}
  - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
  - {key: node.kubernetes.io/network-unavailable, operator: Exists, effect: NoSchedule}
