# One file feeds nginx and a scheduler extender. `scripts/run` starts both on a copy of this folder.
version: 1
schema: schema.yaml
stateDir: state
sources:
  - {file: app.yaml, name: app}
outputs:
  - name: nginx
    directory: live
    keys: [greeting, status, maxBody, workers]
    render: [{file: nginx.conf, goTemplate: nginx.conf.tmpl}]
    check: [nginx, -t, -q, -e, stderr, -p, ., -c, "{dir}/nginx.conf"]
    notify: {signal: HUP, pidFile: nginx.pid}
    # Short times, so that the tour is quick. The defaults are 30s and 3s.
    verify: {url: "http://127.0.0.1:9002/healthz", contains: "{mark}", timeout: 5s, for: 0s}
extender:
  listen: 127.0.0.1:9001
  unsafe: true  # Plain HTTP, to try it with curl. Behind a real scheduler, give `tls` instead.
