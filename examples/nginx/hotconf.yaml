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
    check: [nginx, -t, -c, "{dir}/nginx.conf"]
    notify: {signal: HUP, pidFile: /run/nginx/nginx.pid}
    # A signal gets no answer, so this is how hotconf learns that nginx still serves.
    verify: {url: "http://127.0.0.1:8080/healthz", timeout: 10s, for: 10s}
