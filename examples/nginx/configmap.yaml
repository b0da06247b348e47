apiVersion: v1
kind: ConfigMap
metadata:
  name: nginx
data:
  nginx.conf: |
    pid /run/nginx/nginx.pid;
    error_log stderr;
    events {}
    http {
      access_log off;
      # So that nginx needs no root, and writes nowhere else.
      client_body_temp_path /run/nginx/body;
      proxy_temp_path /run/nginx/proxy;
      fastcgi_temp_path /run/nginx/fastcgi;
      uwsgi_temp_path /run/nginx/uwsgi;
      scgi_temp_path /run/nginx/scgi;
      # Relative, so that `nginx -t` reads the staged file and not the live one.
      include site.conf;
    }
  site.conf: |
    server {
      listen 8080;
      location = /healthz {
        # Answers with the mark, by which hotconf sees that nginx has loaded these very files.
        include hotconf-mark*.conf;
        return 200 "ok";  # Where there is no such file.
      }
      location / { return 200 "hello"; }
    }
