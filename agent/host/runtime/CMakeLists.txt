hotconf_layer(USES agent/engine/settings agent/role base/http_server)
