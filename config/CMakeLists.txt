hotconf_layer(config USES base LIBRARIES PkgConfig::yaml-cpp PkgConfig::re2 ZLIB::ZLIB)
hotconf_embed(config yunikorn.yaml)
