hotconf_layer(USES config LIBRARIES PkgConfig::re2)
find_path(HOTCONF_MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
target_include_directories(${layer} SYSTEM PRIVATE ${HOTCONF_MUSTACHE_INCLUDE_DIR})
