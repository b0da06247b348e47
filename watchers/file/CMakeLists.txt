hotconf_layer(USES watchers/source)
