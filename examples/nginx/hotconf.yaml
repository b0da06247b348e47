# Beside nginx, which is started with: nginx -c /etc/nginx/live/nginx.conf
# `check` runs nginx, so run hotconf from nginx's own image. In a pod, share /etc/nginx/live and
# /run/nginx between the containers, and set shareProcessNamespace: true.
version: 1
stateDir: /var/lib/hotconf
kubernetes: {}
sources:
  - configMap: {name: nginx}
outputs:
  - name: nginx
    directory: /etc/nginx/live
    copy: ["**/*"]
    render: [{file: hotconf-mark.conf, template: mark.conf.mustache}]
    check: [nginx, -t, -c, "{dir}/nginx.conf"]
    notify: {signal: HUP, pidFile: /run/nginx/nginx.pid}
    # nginx stays healthy when it refuses a reload, as for a port that is taken. The mark shows that.
    verify:
      url: http://127.0.0.1:8080/healthz
      contains: "{mark}"
      timeout: 20s
      interval: 2s  # Just after a reload, old workers still answer beside the new.
      for: 10s
