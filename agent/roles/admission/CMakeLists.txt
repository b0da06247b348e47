hotconf_feature(admission USES agent/engine/reload agent/role base/http_server
                LIBRARIES simdjson::simdjson)
