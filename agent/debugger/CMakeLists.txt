hotconf_feature(debugger USES role http kube placement scheduling)
