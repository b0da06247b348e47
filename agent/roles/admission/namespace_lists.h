#pragma once

#include <optional>
#include <string>

#include "agent/roles/admission/toleration.h"
#include "base/kube/json_view.h"

namespace hotconf::admission {

// One annotation of a Namespace. Its entries are not validated, as in Kubernetes.
struct AnnotatedList {
  Tolerations tolerations;
  std::string error;  // If it cannot be read. That refuses only the requests that need it.

  bool operator==(const AnnotatedList&) const = default;
};

// What a Namespace puts in the place of the cluster's lists.
struct NamespaceLists {
  std::optional<AnnotatedList> defaults;
  std::optional<AnnotatedList> whitelist;

  bool operator==(const NamespaceLists&) const = default;
};

// Any thread.
NamespaceLists DecodeNamespace(kube::JsonView object);

}  // namespace hotconf::admission
