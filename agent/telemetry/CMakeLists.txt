hotconf_layer(telemetry USES config kube loop net)
