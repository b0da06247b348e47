hotconf_layer(settings USES reload)
