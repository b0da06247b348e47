hotconf_layer(USES agent/roles/static_pods/patch base/kube config
              LIBRARIES PkgConfig::re2)
hotconf_embed(pod_fields.txt)
