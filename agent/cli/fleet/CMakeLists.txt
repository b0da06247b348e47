hotconf_layer(USES agent/engine/rollout agent/role)
