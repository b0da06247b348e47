hotconf_layer(file USES source)
