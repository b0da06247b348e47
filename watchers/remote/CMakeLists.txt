hotconf_layer(USES base/http_client watchers/source)
