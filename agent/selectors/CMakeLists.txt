hotconf_layer(selectors USES config)
