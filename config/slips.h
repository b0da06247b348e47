// Entries that the schema does not name, but that look meant for a key which it does. Pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/schema.h"
#include "config/snapshot.h"

namespace hotconf {

// Makes secret each of one object's `entries` that may hold what was meant for a secret key or
// pattern: one above or below it, or a near miss of a key that the object does not have too.
void HideStraySecrets(const Schema& schema, std::vector<EntryPtr>& entries);

// What there is to say of `entry`, whose key is not among the schema's `keys`.
struct SlipReport {
  std::string message;
  bool certain = false;  // It cannot have been meant, so it is an error.
};
// `supplied` has the values that sources give.
std::optional<SlipReport> ReportSlip(const Schema& schema, const Entry& entry,
                                     const Snapshot& supplied);

}  // namespace hotconf
