stateDir: state
sources:
  - {directory: config, name: site}
outputs:
  - name: nginx
    directory: live
    copy: ["*"]
    render: [{file: mark.conf, template: mark.conf.mustache}]
    check: [nginx, -t, -q, -e, stderr, -p, ., -c, "{dir}/nginx.conf"]
    notify: {signal: HUP, pidFile: nginx.pid}
    verify: {url: "http://127.0.0.1:8080/healthz", contains: "{mark}", timeout: 5s}
