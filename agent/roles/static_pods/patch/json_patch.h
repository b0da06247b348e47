// JSON Patch (RFC 6902) as Kubernetes' tools apply it: a negative index counts from the end, and
// replacing a member that is missing adds it. Pure.
#pragma once

#include <string>
#include <vector>

#include "base/core/json.h"
#include "base/core/result.h"
#include "base/document/limits.h"

namespace hotconf::patch {

struct Operation {
  std::string op;
  Json::json_pointer path{};
  Json::json_pointer from{};  // Of move and copy.
  Json value;                 // Of add, replace and test.

  // Like "remove /spec/priority".
  std::string ToString() const;
};

Result<std::vector<Operation>> ReadOperations(const Json& patch, const Limits& limits);

// On failure, `document` is not to be used. A copy or move may not take it past `limits`.
Result<void> Apply(const Operation& operation, Json& document, const Limits& limits);

}  // namespace hotconf::patch
