hotconf_layer(USES base/core LIBRARIES PkgConfig::yaml-cpp PkgConfig::re2)
