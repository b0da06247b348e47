hotconf_layer(USES agent/engine/state)
