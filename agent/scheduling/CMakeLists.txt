hotconf_layer(scheduling USES config kube role selectors telemetry)
