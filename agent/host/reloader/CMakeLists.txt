hotconf_layer(USES agent/host/admin agent/roles/reloader/role)
