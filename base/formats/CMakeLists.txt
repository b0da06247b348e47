hotconf_layer(USES base/document LIBRARIES PkgConfig::re2 PkgConfig::tomlplusplus)
