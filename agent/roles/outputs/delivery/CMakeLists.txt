hotconf_layer(USES agent/role)
