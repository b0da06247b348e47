#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/time.h"
#include "base/kube/client.h"
#include "base/kube/json_view.h"
#include "base/kube/rights.h"
#include "config/source_object.h"
#include "watchers/source/source.h"

namespace hotconf::kube {

struct ObjectSourceOptions {
  ObjectKind kind = kConfigMapKind;  // Or kSecretKind.
  std::string name;                  // If empty, every object that `selector` matches.
  std::string selector;
  std::string ns;  // Empty is the client's default, and "*" is all.
  // confirmDelay: how long an object must stay away for its removal to be believed.
  Duration confirm_delay = std::chrono::milliseconds(500);

  bool operator==(const ObjectSourceOptions&) const = default;
};

// ConfigMaps or Secrets, in order of namespace and name. The client must outlive the source.
std::unique_ptr<Source> OpenObjectSource(Client& client, const ObjectSourceOptions& options,
                                         Source::OnChange on_change);
void AddObjectSourceRights(const ObjectSourceOptions& options, Rights& rights);

// One ConfigMap or Secret, as the API server sends it. Fails only on text that is not JSON; bad
// base64 is among the object's own errors. Any thread.
Result<SourceObject> DecodeSourceObject(ObjectKind kind, std::string_view json);
// The same, of one that has been parsed.
SourceObject ToSourceObject(ObjectKind kind, JsonView json);

}  // namespace hotconf::kube
