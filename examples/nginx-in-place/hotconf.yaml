# On a host where Ansible maintains /etc/nginx and certbot renews the certificates. The output has
# no `directory`, so hotconf writes nothing: it checks each change, then reloads nginx.
version: 1
stateDir: /var/lib/hotconf
sources:
  - directory: /etc/nginx
    recursive: true
    settle: 2s  # A playbook writes its files one after another.
  - directory: /etc/letsencrypt/live  # Links into ../archive, which are followed.
    recursive: true
    optional: true  # For hosts without certbot.
    keyTemplate: "certs/{key}"
    sensitive: true
    settle: 2s  # So that a new certificate comes with its key.
outputs:
  - name: nginx
    check: [nginx, -t, -c, /etc/nginx/nginx.conf]
    notify: {signal: HUP, pidFile: /run/nginx.pid, onStart: false}
