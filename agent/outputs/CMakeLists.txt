hotconf_feature(outputs USES folder notify reload render role)
