hotconf_layer(USES agent/halt config watchers/kube)
