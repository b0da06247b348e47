hotconf_feature(staticpods USES role manifests halt file)
