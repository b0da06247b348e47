hotconf_layer(USES agent/host/runtime)
hotconf_embed(policies.yaml)
