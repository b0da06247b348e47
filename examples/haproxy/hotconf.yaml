# For an HAProxy that runs as Debian's does, with -W and -p /run/haproxy.pid. Edit backends.yaml, and
# see what would change with `hotconf render -c hotconf.yaml --diff`. `hotconf reload --delivered`
# then puts it in force, and exits 0 only once HAProxy is seen to run with it.
version: 1
stateDir: /var/lib/hotconf
sources:
  - {file: backends.yaml, trigger: manual}
outputs:
  - name: haproxy
    directory: /etc/haproxy
    layout: plain
    render: [{file: haproxy.cfg, goTemplate: haproxy.cfg.tmpl}]
    check: [haproxy, -c, -f, "{dir}/haproxy.cfg"]
    notify: {signal: USR2, pidFile: /run/haproxy.pid}
    # HAProxy stays healthy when a reload fails, as for a port that is taken. The mark shows that.
    verify: {url: "http://127.0.0.1:8099/", contains: "{mark}", timeout: 10s}
