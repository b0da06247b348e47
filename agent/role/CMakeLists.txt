hotconf_layer(USES base/kube config)
