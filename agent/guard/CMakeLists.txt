hotconf_layer(guard USES reload role)
