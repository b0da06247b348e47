hotconf_layer(USES base/document base/http_client base/process LIBRARIES simdjson::simdjson)
