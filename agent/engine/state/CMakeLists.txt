hotconf_layer(USES agent/engine/kinds base/loop config)
