hotconf_layer(USES agent/host/runtime)
