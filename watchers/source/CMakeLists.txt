hotconf_layer(USES base/loop config)
