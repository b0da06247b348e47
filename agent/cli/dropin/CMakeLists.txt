pkg_check_modules(libcrypt REQUIRED IMPORTED_TARGET libcrypt)
hotconf_layer(USES agent/host/daemon agent/host/reloader agent/roles/action
              LIBRARIES PkgConfig::libcrypt)
