patches: [{target: {name: e.*}, patch: "[{op: move, from: /spec/containers/0/command, path: /spec/containers/0/args}]"}]
