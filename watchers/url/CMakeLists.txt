hotconf_layer(url USES net source)
