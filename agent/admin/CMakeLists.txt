hotconf_layer(admin USES http runtime version)
