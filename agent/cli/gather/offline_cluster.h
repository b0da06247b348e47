#pragma once

#include <span>
#include <string>
#include <vector>

#include "agent/engine/reload/source_spec.h"
#include "config/flatten.h"

namespace hotconf {

// The ConfigMaps and Secrets that a cluster would hold once some manifests were applied.
class OfflineCluster {
 public:
  // Blocks. A path may be `-`. `ns` is the agent's namespace; if empty it is decided at
  // installation, and is taken from the objects that `sources` select.
  OfflineCluster(std::span<const std::string> paths, std::string ns,
                 std::span<const SourceSpec> sources, const Limits& limits, Errors& errors);

  // `spec` must be a source in the cluster.
  SourceState StateOf(const SourceSpec& spec) const;

 private:
  void Load(const std::string& path, const Limits& limits, Errors& errors);
  void InferNamespace(std::span<const SourceSpec> sources, Errors& errors);

  std::vector<Manifest> manifests_;
  std::string namespace_;
  bool incomplete_ = false;  // For a fault that is reported, any object may seem to be missing.
};

}  // namespace hotconf
