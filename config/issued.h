#pragma once

#include <map>
#include <string>
#include <utility>

#include "config/snapshot.h"

namespace hotconf {

// Issued objects: by the version of each, the name of its source.
using IssuedObjects = std::map<std::string, std::string>;

// Adds those whose text is in `value`, which may be null.
inline void AddIssued(const ValuePtr& value, IssuedObjects& objects) {
  if (!value) return;
  for (const EntryPtr& entry : ContributingEntries(*value)) {
    if (entry->origin->issued) objects.emplace(entry->origin->version, entry->origin->source);
  }
}

inline Error NotRenewed(std::string source) {
  return {
      "a program has a secret that was issued before hotconf started; that is not renewed, and may "
      "have ended",
      ErrorCode::kUnavailable, std::move(source)};
}

}  // namespace hotconf
