hotconf_layer(net USES loop LIBRARIES CURL::libcurl)
