#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/json.h"
#include "base/core/result.h"

namespace hotconf::manifests {

struct HostPath {
  std::string host_path;
  std::string mount_path;
  std::string type;
  bool read_only = false;
};

// What a ClusterConfiguration changes in one component's manifest. Everything is keyed by name.
struct Overlay {
  std::map<std::string, std::vector<std::string>> args;  // Values in the order given.
  std::map<std::string, Json> envs;                      // EnvVar objects.
  std::map<std::string, HostPath> volumes;
  std::optional<int64_t> startup_failures;
};

// Changes `pod`, which ParsePod() accepted, as kubeadm would have. What is not named keeps its
// place, so applying it twice changes nothing more. Warns of what the pod already held. Pure.
void ApplyOverlay(const Overlay& overlay, std::string_view component, Json& pod, Errors& warnings);

// Gives the pod this volume, and the component's container its mount, in place of any of that name.
void MountHostPath(const std::string& name, const HostPath& path, std::string_view component,
                   Json& pod);

// Empty for an address that stands for all, since the kubelet then probes the pod's own.
std::string ProbeHost(const std::string& bind_address);

}  // namespace hotconf::manifests
