hotconf_layer(USES base/document LIBRARIES PkgConfig::re2 ZLIB::ZLIB)
hotconf_embed(yunikorn.yaml)
