hotconf_layer(role USES command config loop)
