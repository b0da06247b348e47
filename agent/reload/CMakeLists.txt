hotconf_layer(reload USES config file kube selectors source state url)
