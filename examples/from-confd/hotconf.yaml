version: 1
stateDir: /var/lib/hotconf
sources:
  - etcd: {endpoints: ["http://127.0.0.1:2379"], prefix: /myapp}
    keys: [subdomain, timeout, "upstream.*"]
outputs:
  - name: nginx
    directory: /etc/nginx/conf.d
    layout: plain
    render: [{file: site.conf, goTemplate: site.conf.tmpl}]
    check: [nginx, -t]
    notify: {signal: HUP, pidFile: /run/nginx.pid}
