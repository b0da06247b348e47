hotconf_layer(cli USES admin command daemon fleet runtime version LIBRARIES CLI11::CLI11)
