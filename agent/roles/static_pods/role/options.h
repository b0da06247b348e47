#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "agent/halt/halt.h"
#include "agent/role/role.h"
#include "agent/roles/static_pods/manifests/own_documents.h"

namespace hotconf::staticpods {

inline constexpr std::string_view kDefaultLease = "hotconf-static-pods";

// The section's `verify`.
struct Timing {
  Duration timeout = std::chrono::minutes(4);  // From the write until the component is healthy.
  Duration hold = std::chrono::seconds(10);    // `for`: how long it must then stay so.
  Duration interval = std::chrono::milliseconds(500);
  Duration probe_timeout = std::chrono::seconds(15);
};

// The agent file's `staticPods` section.
struct Options {
  std::filesystem::path directory;
  std::vector<std::string> components;
  std::filesystem::path files_directory;  // Either may be empty.
  std::filesystem::path patch_directory;
  std::string lease_name;
  std::string lease_namespace;  // If empty, the agent's.
  Timing verify;
  std::vector<std::string> allow_unverified;  // Components that may change with no probe.
  Duration retry_interval = std::chrono::seconds(5);
  size_t max_file_bytes = manifests::kDefaultFileBytes;
  size_t halts_kept = halt::kDefaultKept;
  Limits limits;

  bool AllowsUnverified(const std::string& component) const;
};

Options ReadOptions(const Reader& section, const PlanContext& context);

}  // namespace hotconf::staticpods
