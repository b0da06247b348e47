// Which tolerations a pod is given, and which it may have. Pure, so any thread may use it.
#pragma once

#include <cstddef>

#include "agent/roles/admission/cluster_lists.h"
#include "agent/roles/admission/namespace_lists.h"
#include "agent/roles/admission/review.h"

namespace hotconf::admission {

// The creation or update of a pod.
struct PodReview {
  Webhook webhook = Webhook::kValidate;  // Or kMutate.
  Review review;
  Pod pod;

  // If not, the answer is the same in every namespace, and none is looked up.
  bool needs_namespace() const;
};

// A pod that would have more than `most_tolerations` before the merge is denied: the merge
// compares every pair.
Answer Restrict(const PodReview& request, const ClusterLists& cluster, const NamespaceLists& ns,
                size_t most_tolerations);

}  // namespace hotconf::admission
