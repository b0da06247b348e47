hotconf_layer(kube USES net process source LIBRARIES simdjson::simdjson)
