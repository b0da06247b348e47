hotconf_feature(outputs USES agent/engine/reload agent/role agent/roles/action
                agent/roles/outputs/folder agent/roles/outputs/render)
