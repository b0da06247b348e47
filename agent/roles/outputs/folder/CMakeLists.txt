hotconf_layer(USES watchers/file)
