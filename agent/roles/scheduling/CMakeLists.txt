hotconf_layer(USES agent/role base/kube)
