hotconf_layer(loop USES base)
target_link_libraries(hotconf_loop PUBLIC PkgConfig::libuv)
