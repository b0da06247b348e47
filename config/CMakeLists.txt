hotconf_layer(USES base/document base/formats LIBRARIES PkgConfig::re2 ZLIB::ZLIB)
hotconf_embed(yunikorn.yaml)
