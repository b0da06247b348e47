hotconf_layer(USES agent/engine/rollout watchers/env watchers/file watchers/kube watchers/url)
