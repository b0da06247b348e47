# A scheduler extender that needs no cluster.
version: 1
sources:
  - directory: config
admin: {listen: "unix:admin.sock"}
extender:
  listen: 127.0.0.1:9001
  unsafe: true  # Plain HTTP, to try it with curl. Behind a real scheduler, give `tls` instead.
