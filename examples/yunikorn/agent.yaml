# YuniKorn's two ConfigMaps: what an operator sets lies over what the installer ships. Either may be
# absent, and the schema's defaults lie under both.
version: 1
schema: builtin:yunikorn
kubernetes: {}
sources:
  - configMap: {name: yunikorn-defaults}
    optional: true
  - configMap: {name: yunikorn-configs}
    optional: true
