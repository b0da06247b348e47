hotconf_layer(cli USES admin command daemon dropin fleet manifests runtime version
              LIBRARIES CLI11::CLI11)
