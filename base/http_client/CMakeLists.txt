hotconf_layer(USES base/loop LIBRARIES CURL::libcurl)
