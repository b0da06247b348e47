hotconf_layer(folder USES config loop)
