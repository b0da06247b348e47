hotconf_layer(http USES config loop LIBRARIES OpenSSL::SSL Boost::headers)
