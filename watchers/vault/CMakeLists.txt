hotconf_layer(USES watchers/remote)
