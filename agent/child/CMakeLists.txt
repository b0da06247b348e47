hotconf_layer(USES base/process)
