hotconf_layer(USES base/document base/loop LIBRARIES CURL::libcurl)
