hotconf_layer(USES base/kube watchers/source)
