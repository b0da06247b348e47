// Which node labels the `deschedule` and `labeling` strategies call for. Pure; any thread.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/roles/scheduling/cluster_view.h"
#include "base/core/time.h"

namespace hotconf::extender {

struct NodePatch {
  std::shared_ptr<const scheduling::KnownNode> node;  // As it was when this was worked out.
  std::string body;                                   // A JSON merge patch.

  bool operator==(const NodePatch&) const = default;
};

// One patch for each node whose labels differ from those wanted, in the order of the index. The
// labels of a policy whose metrics may still be on their way stay as they are, so that a restart or
// an edit does not make them flicker.
std::vector<NodePatch> PlanLabels(const scheduling::Policies& policies,
                                  const scheduling::ClusterView& cluster, WallTime now);

// False if no policy writes labels and no node has any of ours. Much quicker than PlanLabels().
bool HasLabelWork(const scheduling::Policies& policies, const scheduling::ClusterView& cluster);

}  // namespace hotconf::extender
