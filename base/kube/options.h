#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "base/core/files.h"
#include "base/core/time.h"
#include "base/document/reader.h"

namespace hotconf::kube {

// The agent file's `kubernetes` section. docs/kubernetes.md explains the times.
struct ClientOptions {
  // If empty: $KUBECONFIG, else ~/.kube/config, else the pod's service account.
  std::filesystem::path kubeconfig;
  std::string context;  // If empty, the kubeconfig's current one.
  std::string ns;
  std::string node_name;
  bool insecure = false;  // Does not verify the server, whatever the credentials say.

  Duration request_timeout = std::chrono::seconds(30);
  Duration exec_timeout = std::chrono::seconds(30);
  // Their sum is the longest that a silent connection goes unnoticed.
  Duration watch_timeout = std::chrono::seconds(55);
  Duration watch_grace = std::chrono::seconds(5);
  Duration relist_interval = std::chrono::minutes(10);
  Duration retry_delay = std::chrono::milliseconds(500);
  Duration max_retry_delay = std::chrono::seconds(15);
  Duration event_delay = std::chrono::seconds(1);
  size_t page_size = 500;
  size_t response_bytes = 64 * kMiB;
  size_t pending_events = 1000;

  bool operator==(const ClientOptions&) const = default;
};

// Reports mistakes, unknown keys among them, through `section`, which may be absent.
ClientOptions ReadClientOptions(const Reader& section, const std::filesystem::path& base);

}  // namespace hotconf::kube
