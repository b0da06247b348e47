hotconf_layer(USES base/kube config LIBRARIES OpenSSL::Crypto PkgConfig::re2)
