hotconf_layer(state USES config loop)
