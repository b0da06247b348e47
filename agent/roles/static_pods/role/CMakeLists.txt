hotconf_feature(staticpods USES agent/halt agent/role agent/roles/static_pods/manifests
                watchers/file)
