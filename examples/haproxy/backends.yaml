bind: 127.0.0.1:8080
timeout: 90s
backends:
  api:
    path: /api
    balance: leastconn
    servers:
      api1: 127.0.0.1:9001
  web:
    servers:
      web1: 127.0.0.1:9002
