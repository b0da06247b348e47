hotconf_layer(folder USES config file loop)
