hotconf_layer(rollout USES config halt kube selectors state)
