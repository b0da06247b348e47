hotconf_layer(daemon USES admin runtime version)
