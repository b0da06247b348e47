hotconf_layer(command USES config)
