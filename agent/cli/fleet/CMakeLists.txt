hotconf_layer(USES agent/cli/gather)
