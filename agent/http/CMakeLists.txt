hotconf_layer(http USES config loop LIBRARIES OpenSSL::SSL Boost::headers)
# Beast asserts on valid input: an empty chunked body whose last byte arrives by itself.
target_compile_definitions(hotconf_http PRIVATE BOOST_DISABLE_ASSERTS)
