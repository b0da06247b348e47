hotconf_layer(kube USES net source LIBRARIES simdjson::simdjson)
