# docs/deploy.md explains the chart. `helm template` shows the rights that each option adds.

image:
  # Built from deploy/Containerfile, and pushed to a registry of yours.
  repository: hotconf
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# The ConfigMap that hotconf follows. Editing it restarts no pod.
configMap:
  name: ""  # The name of the chart's other objects.
  create: true  # False where something else owns it.
  # Such as extender.yaml and tolerations.yaml.
  entries: {}

# Further `sources` of the agent file, which override the ConfigMap. The chart grants the rights to
# read the ConfigMaps and Secrets among them, and those that `when` and `rollout` need.
extraSources: []
# Further top-level keys of the agent file, such as `limits`, `kubernetes` and `schema`.
settings: {}
# Files to put beside the agent file, by name: schemas, for one.
files: {}

extender:
  enabled: true
  nodeCache: true
  policyResources: false  # Reads TASPolicy resources. Apply deploy/crds first.
  customMetrics: false  # May read the custom metrics API.
  nodeLabels: false  # Writes the labels of `deschedule` and `labeling`.
  wakePods: false
  bind: false  # May bind pods, for a scheduler that has bindVerb.
  settings: {}  # Further keys of the agent file's `extender`, such as `metrics`.

admission:
  enabled: false
  tolerations: true
  # Namespaces whose pods skip the toleration webhooks, beside kube-system and the release's own.
  # Add those of whatever hotconf needs in order to start, such as the network plugin.
  exemptNamespaces: []
  guard: true  # Denies invalid edits of the ConfigMaps that are sources.
  guards: []  # Other agents' sources and schemas, as in the agent file.
  timeoutSeconds: 5
  settings: {}

debugger:
  enabled: false
  pods: true
  placements: false  # For an Open Cluster Management hub.
  settings: {}

# Stands in for stakater/Reloader, in a Deployment and with rights of its own: docs/reloader.md.
# With extender.enabled false and nothing else turned on, it is all that the chart installs.
reloader:
  enabled: false
  namespaces: []  # None means all.
  argoRollouts: false
  args: []  # Further flags, such as --reload-strategy=annotations.
  env: []  # Further variables, such as ALERT_WEBHOOK_URL from a Secret.

tls:
  # False: the chart makes the certificates, and keeps them across upgrades.
  certManager: false
  # For clients that do not use the Service's name.
  extraNames: []
  extraIPs: []

service:
  clusterIP: ""  # A scheduler on the host's network cannot look up the Service, so fix its address.

disruptionBudget:
  enabled: true
  maxUnavailable: 1

resources:
  requests: {cpu: 50m, memory: 64Mi}
podAnnotations: {}
podLabels: {}
priorityClassName: ""
schedulerName: ""
nodeSelector: {}
tolerations: []
affinity: {}
