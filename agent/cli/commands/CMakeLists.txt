hotconf_layer(USES agent/cli/dropin agent/cli/fleet agent/cli/inject agent/host/daemon
              agent/roles/action LIBRARIES CLI11::CLI11)
