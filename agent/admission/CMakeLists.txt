hotconf_feature(admission USES guard http kube role selectors LIBRARIES simdjson::simdjson)
