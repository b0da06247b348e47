#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "config/source_object.h"
#include "watchers/remote/server.h"

namespace hotconf::vault {

inline constexpr ObjectKind kKind{.name = "vault", .secret = true};

struct Login {
  enum class Method { kTokenFile, kAppRole, kKubernetes };

  Method method = Method::kTokenFile;
  std::string mount;                  // Under auth/.
  std::string role;                   // The role ID, or the name of a Kubernetes role,
  std::filesystem::path role_file;    // unless this holds it.
  std::filesystem::path secret_file;  // The token, the secret ID, or the service account's token.

  bool operator==(const Login&) const = default;
};

struct Options {
  std::string address;
  std::string ns;
  std::string path;                 // As for `vault kv get`, with no slash at either end.
  std::optional<std::string> data;  // JSON to send, for a secret that is issued by a write.
  Login login;
  Duration interval = std::chrono::minutes(1);
  remote::Transport transport;

  ObjectId Id() const { return {.kind = kKind, .name = path}; }
  bool operator==(const Options&) const = default;
};

}  // namespace hotconf::vault
