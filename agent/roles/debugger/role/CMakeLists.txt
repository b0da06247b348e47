hotconf_feature(debugger USES agent/roles/debugger/placement agent/roles/scheduling
                base/http_server)
