hotconf_layer(reload USES config file kube rollout selectors source state url)
