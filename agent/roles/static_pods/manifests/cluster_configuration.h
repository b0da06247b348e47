#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "agent/roles/static_pods/manifests/overlay.h"
#include "base/core/result.h"
#include "base/document/limits.h"
#include "base/document/reader.h"

namespace hotconf::manifests {

// By component. One for which nothing is set is left out.
using Overlays = std::map<std::string, Overlay, std::less<>>;

// Reads the ClusterConfiguration, v1beta4 or v1beta3, among the documents of a kubeadm file.
// Settings that need kubeadm itself, and unknown ones, are warnings. Pure.
Overlays ReadClusterConfiguration(std::string_view text, const Limits& limits, Findings& findings);

// A list of {name, hostPath, mountPath, readOnly, pathType}. Of two with one name, the last wins.
std::map<std::string, HostPath> ReadHostPaths(const Reader& list);

}  // namespace hotconf::manifests
