hotconf_layer(patch USES config)
