hotconf_feature(outputs USES agent/role agent/roles/action
                agent/roles/outputs/folder agent/roles/outputs/render)
