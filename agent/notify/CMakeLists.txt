hotconf_layer(notify USES config kube net process)
