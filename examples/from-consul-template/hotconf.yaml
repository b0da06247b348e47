version: 1
stateDir: /var/lib/hotconf
sources:
  - consul: {address: "http://127.0.0.1:8500", prefix: haproxy/}
  - consul: {address: "http://127.0.0.1:8500", service: web}
  - vault: {address: "http://127.0.0.1:8200", path: secret/haproxy, tokenFile: /run/vault-token}
outputs:
  - name: haproxy
    directory: /etc/haproxy
    layout: plain
    render: [{file: haproxy.cfg, goTemplate: haproxy.cfg.tmpl}]
    check: [haproxy, -c, -f, "{dir}/haproxy.cfg"]
    notify: {signal: USR2, pidFile: /run/haproxy.pid}
    verify: {url: "http://127.0.0.1:8099/", contains: "{mark}", timeout: 10s}
