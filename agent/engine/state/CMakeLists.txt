hotconf_layer(USES agent/engine/kinds agent/engine/rollout base/loop config)
