hotconf_feature(extender USES http kube role scheduling LIBRARIES simdjson::simdjson)
