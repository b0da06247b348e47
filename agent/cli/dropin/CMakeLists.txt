hotconf_layer(USES agent/host/daemon agent/roles/outputs/folder)
