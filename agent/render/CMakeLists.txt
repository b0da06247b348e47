hotconf_layer(render USES config LIBRARIES PkgConfig::re2)
find_path(HOTCONF_MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
target_include_directories(hotconf_render SYSTEM PRIVATE ${HOTCONF_MUSTACHE_INCLUDE_DIR})
