// From what an edit would do, to what its author is told. Pure.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/engine/reload/preview.h"
#include "base/core/result.h"
#include "config/source_object.h"

namespace hotconf::guard {

// Holds no secret value.
struct Ruling {
  Errors errors;  // Any of them denies the edit.
  std::vector<std::string> warnings;
};

// `json` is a ConfigMap as the API server sends it. `id` fills in what its metadata leaves out.
Result<Proposal> ReadProposal(std::string_view json, ObjectId id, bool deleted);

// Adds what one consumer makes of the edit of `edited`, without repeating what `ruling` has.
void AddPreview(const Preview& preview, const ObjectId& edited, Ruling& ruling);

}  // namespace hotconf::guard
