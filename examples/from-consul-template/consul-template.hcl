consul { address = "127.0.0.1:8500" }

vault {
  address                = "http://127.0.0.1:8200"
  vault_agent_token_file = "/run/vault-token"
}

template {
  source      = "haproxy.cfg.ctmpl"
  destination = "/etc/haproxy/haproxy.cfg"
  perms       = 0600
  command     = "systemctl reload haproxy"
}
