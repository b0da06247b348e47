hotconf_feature(outputs USES agent/roles/action agent/roles/outputs/delivery
                agent/roles/outputs/folder agent/roles/outputs/render)
