hotconf_layer(dropin USES command daemon net runtime)
