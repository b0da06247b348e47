hotconf_layer(process USES base loop)
