hotconf_layer(cli USES admin command daemon runtime version LIBRARIES CLI11::CLI11)
