// How deliveries' records are stored. docs/state.md describes the format.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "agent/roles/outputs/delivery/record.h"
#include "base/core/json_fwd.h"
#include "base/core/result.h"

namespace hotconf::outputs {

struct StoredRecord {
  delivery::Record record;
  std::string key;  // Of its hashes. Empty if that is the state folder's.

  bool operator==(const StoredRecord&) const = default;
};
using Records = std::map<std::string, StoredRecord>;  // By output.

Json EncodeRecords(const Records& records);
// Of version 1 or 2, as JSON or as a comment.
Result<Records> ParseRecords(std::string_view text);

}  // namespace hotconf::outputs
