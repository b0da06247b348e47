hotconf_feature(extender USES agent/roles/scheduling base/http_server LIBRARIES simdjson::simdjson)
