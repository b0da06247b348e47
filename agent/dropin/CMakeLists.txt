hotconf_layer(dropin USES command daemon folder net runtime)
