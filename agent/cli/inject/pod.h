// What decides how a sidecar fits into a pod, read from the pod's `spec`. Pure.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/document/reader.h"

namespace hotconf::inject {

struct Mount {
  std::string volume;
  std::filesystem::path path;
  bool partial = false;  // It has a subPath or a subPathExpr.
  Node written;
};

struct Container {
  std::string name;
  bool init = false;
  std::optional<int64_t> user;  // Its own or the pod's. Nothing if its image decides.
  bool non_root = false;        // runAsNonRoot
  std::vector<Mount> mounts;
  Node written;

  bool Mounts(const std::string& volume) const;
  bool may_be_root() const { return user ? *user == 0 : !non_root; }
};

struct Pod {
  std::vector<Container> containers;  // The init containers first.
  std::set<std::string> volumes;
  std::set<std::string> port_names;
  std::string account;  // Empty for the namespace's default one.
  std::optional<bool> mounts_token;
  bool projects_token = false;    // One of its volumes has a token of its account.
  bool has_pull_secrets = false;  // If not, it is given those of its account.
  std::optional<bool> shares_processes;
  bool host_network = false;
  bool host_processes = false;
  bool has_fs_group = false;
  bool has_seccomp = false;
  bool has_resources = false;  // For the pod as a whole.
};

// Reports through `spec` whatever is not of the type that it should be.
Pod ReadPod(const Reader& spec);

}  // namespace hotconf::inject
