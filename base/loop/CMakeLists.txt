hotconf_layer(USES base/core)
target_link_libraries(${layer} PUBLIC PkgConfig::libuv)
