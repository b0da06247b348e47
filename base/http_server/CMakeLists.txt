hotconf_layer(USES base/document base/loop LIBRARIES OpenSSL::SSL Boost::headers)
# Beast asserts on valid input: an empty chunked body whose last byte arrives by itself.
target_compile_definitions(${layer} PRIVATE BOOST_DISABLE_ASSERTS)
