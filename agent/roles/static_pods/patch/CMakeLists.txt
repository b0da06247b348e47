hotconf_layer(USES base/document)
