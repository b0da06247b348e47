pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
hotconf_layer(admin USES http runtime version LIBRARIES PkgConfig::prometheus)
hotconf_embed(admin status_page.html)
