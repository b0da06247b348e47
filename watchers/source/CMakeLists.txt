hotconf_layer(source USES config loop)
