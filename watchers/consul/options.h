#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "config/source_object.h"
#include "watchers/remote/server.h"

namespace hotconf::consul {

inline constexpr ObjectKind kKind{.name = "consul"};

struct Options {
  std::string address;
  std::string prefix;   // Without a leading slash. Empty for all keys.
  std::string service;  // In place of the prefix, unless it is empty.
  std::string tag;
  std::string datacenter;
  std::filesystem::path token_file;
  Duration heartbeat = std::chrono::seconds(10);
  remote::Transport transport;

  ObjectId Id() const {
    if (service.empty()) return {.kind = kKind, .name = prefix.empty() ? "*" : prefix};
    return {.kind = kKind, .name = "service " + service + (tag.empty() ? "" : " [" + tag + "]")};
  }
  bool operator==(const Options&) const = default;
};

}  // namespace hotconf::consul
