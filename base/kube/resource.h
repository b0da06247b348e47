// What to list and watch, and how that is going.
#pragma once

#include <compare>
#include <optional>
#include <string>

#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf::kube {

struct Resource {
  std::string path;  // Of the collection: "/api/v1/nodes", "/apis/GROUP/v1/namespaces/NS/things".
  std::string label_selector;
  std::string field_selector;
  // The server sends `metadata` alone, which for a Node is a small part of the whole.
  bool metadata_only = false;
  // A custom resource that need not be installed: 404 then means `absent`, and is no fault.
  bool optional = false;
};

struct ObjectKey {
  std::string ns;  // Empty for a cluster-wide object.
  std::string name;

  auto operator<=>(const ObjectKey&) const = default;
};

struct SyncState {
  bool synced = false;  // From the first complete list on.
  bool absent = false;  // An optional resource is not installed. It is looked for again.
  // Why the objects may be out of date. Its code is kInvalid if the server calls the request wrong.
  std::optional<Error> fault;
  bool forbidden = false;  // The fault is a 403: the client lacks the right to list or to watch.
  WallTime current_at;     // With a fault: when the objects were last known to be current.
};

}  // namespace hotconf::kube
