hotconf_layer(USES agent/roles/reloader/decision watchers/kube)
