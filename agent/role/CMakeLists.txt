hotconf_layer(USES agent/child base/kube config)
