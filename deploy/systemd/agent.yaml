# The agent file of hotconf.service. Its reference is agent-file.md in /usr/share/doc/hotconf.
# Relative paths start at this folder. After an edit, run `systemctl reload hotconf`: a mistake makes
# that fail, and changes nothing. Edits to the sources themselves need no reload.
version: 1

# Lowest priority first. The user `hotconf` must be able to read them.
sources:
  # One entry for each file in the folder.
  - directory: config
  # A YAML or JSON file, flattened to dotted keys.
  #- file: overrides.yaml
  #  optional: true
  #- url: https://config.example/app.yaml
  #- configMap: {name: app}

# How to reach the API server, for configMap and secret sources.
#kubernetes: {kubeconfig: kubeconfig, namespace: default}

# Types, defaults, bounds and restart-only keys. Without a schema, entries are free text.
#schema: schema.yaml

# The last good configuration and the history, which outlast a restart.
stateDir: /var/lib/hotconf

# /metrics, /livez and /readyz. The admin API is at /run/hotconf/admin.sock, where the unit's
# ExecReload= and commands such as `sudo hotconf status` look for it.
#metrics: {listen: "127.0.0.1:9533"}

# Files for another program, and how to tell it. The user `hotconf` must own the folder, and the
# unit needs ReadWritePaths= for it: see install.md.
#outputs:
#  - directory: /etc/prometheus/live
#    keys: ["*.yml"]
#    check: [promtool, check, config, "{dir}/prometheus.yml"]
#    notify: {url: "http://127.0.0.1:9090/-/reload"}
