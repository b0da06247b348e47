hotconf_layer(USES agent/host/daemon)
