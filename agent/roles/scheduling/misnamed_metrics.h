#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/roles/scheduling/cluster_view.h"
#include "base/core/result.h"

namespace hotconf::scheduling {

// Finds the metrics that have values, but none for a Node. Such a series has to be searched to its
// end, so it is searched again only when it or the Nodes have changed. One thread at a time.
class MisnamedMetrics {
 public:
  // A warning for each. None while there are no Nodes.
  Errors Find(const ClusterView& cluster);

 private:
  struct Searched {
    std::shared_ptr<const telemetry::Series> series;
    std::optional<Error> warning;
  };

  std::shared_ptr<const NodeIndex> nodes_;
  std::map<std::string, Searched> searched_;  // By metric, against nodes_.
};

}  // namespace hotconf::scheduling
