hotconf_feature(outputs USES agent/roles/action agent/roles/outputs/delivery
                agent/roles/outputs/folder agent/roles/outputs/go_template
                agent/roles/outputs/render)
