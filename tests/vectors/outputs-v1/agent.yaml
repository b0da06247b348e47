stateDir: state
schema: schema.yaml
release: manual
sources: [{directory: /mnt}]
outputs:
  - name: delivered
    directory: delivered
    keys: [a, port]
    layout: linked
    notify: {exec: [sh, -c, "[ ! -e delivered.down ] && echo delivered >>calls"]}
    check: [test, -s, "{dir}/a"]
    restart: {exec: [sh, -c, "echo restart of delivered >>calls"]}
    verify: {exec: [sh, -c, "! grep -qx bad delivered/*"], timeout: 200ms, interval: 20ms, probeTimeout: 1m}
  - name: undone
    directory: undone
    keys: [b]
    layout: plain
    notify: {exec: [sh, -c, "[ ! -e undone.down ] && echo undone >>calls"]}
    verify: {exec: [sh, -c, "! grep -qx bad undone/*"], timeout: 200ms, interval: 20ms, probeTimeout: 1m}
  - name: owed
    directory: owed
    keys: [c]
    layout: plain
    notify: {exec: [sh, -c, "[ ! -e owed.down ] && echo owed >>calls"]}
  - name: restarted
    directory: restarted
    keys: [port]
    layout: linked
    notify: {exec: [sh, -c, "[ ! -e restarted.down ] && echo restarted >>calls"]}
    restart: {exec: [sh, -c, "echo restart of restarted >>calls"]}
    verify: {exec: [sh, -c, "! grep -qx 2 restarted/*"], timeout: 200ms, interval: 20ms, probeTimeout: 1m}
