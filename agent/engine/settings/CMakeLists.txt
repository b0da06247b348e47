hotconf_layer(USES agent/engine/reload)
