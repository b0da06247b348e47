hotconf_layer(manifests USES config patch selectors LIBRARIES PkgConfig::yaml-cpp PkgConfig::re2)
hotconf_embed(manifests pod_fields.txt)
