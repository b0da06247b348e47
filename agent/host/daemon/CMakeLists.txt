hotconf_layer(USES agent/host/admin)
