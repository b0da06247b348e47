#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "config/source_object.h"
#include "watchers/remote/server.h"

namespace hotconf::etcd {

inline constexpr ObjectKind kKind{.name = "etcd"};

struct Options {
  std::vector<std::string> endpoints;
  std::string prefix;  // Empty for all keys.
  std::string username;
  std::filesystem::path password_file;
  Duration heartbeat = std::chrono::seconds(10);
  remote::Transport transport;

  ObjectId Id() const { return {.kind = kKind, .name = prefix.empty() ? "*" : prefix}; }
  bool operator==(const Options&) const = default;
};

}  // namespace hotconf::etcd
