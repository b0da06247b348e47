hotconf_layer(halt USES kube)
