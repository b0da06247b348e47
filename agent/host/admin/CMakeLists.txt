pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
hotconf_layer(USES agent/host/runtime agent/host/version LIBRARIES PkgConfig::prometheus)
hotconf_embed(status_page.html)
