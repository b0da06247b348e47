#include "watchers/vault/credentials.h"

#include "base/core/json.h"
#include "base/http_client/message.h"

namespace hotconf::vault {

Result<std::string> ReadCredentials(const Login& login) {
  if (login.method != Login::Method::kAppRole) {
    Result<std::string> token = net::ReadTokenFile(login.secret_file);
    if (!token.ok() || login.method == Login::Method::kTokenFile) return token;
    return DumpJson({{"role", login.role}, {"jwt", *token}});
  }
  const Result<std::string> role =
      login.role_file.empty() ? login.role : net::ReadTokenFile(login.role_file, "role ID");
  if (!role.ok()) return role.error();
  Json body = {{"role_id", *role}};
  if (!login.secret_file.empty()) {
    const Result<std::string> secret = net::ReadTokenFile(login.secret_file, "secret ID");
    if (!secret.ok()) return secret.error();
    body["secret_id"] = *secret;
  }
  return DumpJson(body);
}

}  // namespace hotconf::vault
