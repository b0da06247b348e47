hotconf_layer(USES agent/cli/dropin agent/cli/fleet agent/host/daemon LIBRARIES CLI11::CLI11)
