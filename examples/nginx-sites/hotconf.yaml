# On a host whose nginx.conf has `include conf.d/*.conf;`. Put sites in /etc/nginx-sites, and run
# `hotconf reload --delivered`: it exits 0 only once nginx is seen to serve them.
version: 1
stateDir: /var/lib/hotconf
sources:
  - directory: /etc/nginx-sites
outputs:
  - name: nginx
    directory: /etc/nginx/conf.d
    copy: ["**/*"]
    render: [{file: hotconf-mark.conf, template: mark.conf.mustache}]
    check: [nginx, -t]
    notify: {signal: HUP, pidFile: /run/nginx.pid}
    # nginx stays healthy when it refuses a reload, as for a port that is taken. The mark shows that.
    verify: {url: "http://127.0.0.1:8099/", contains: "{mark}", timeout: 10s}
