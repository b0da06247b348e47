hotconf_layer(fleet USES command halt kube rollout)
