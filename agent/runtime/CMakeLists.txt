hotconf_layer(runtime USES http reload role settings)
