hotconf_layer(USES agent/cli/rbac agent/host/daemon LIBRARIES PkgConfig::re2)
