// Documents that later sources patch, as RFC 7386 has it, and do not replace. Pure.
#pragma once

#include <string>
#include <vector>

#include "base/document/limits.h"
#include "config/snapshot.h"

namespace hotconf {

// Gives `value`, whose type is a document's with a format, the text of its entry laid over those
// of value.patched. Adds a fault of each entry that is not one well-formed document.
void MergePatches(Value& value, const Limits& limits, Errors& errors);

struct GivenMember {
  std::string pointer;  // A JSON Pointer to what is not a mapping, or is an empty one.
  EntryPtr entry;
};

// Which entry gave each member of a merged value, in the order of its text.
std::vector<GivenMember> MembersOf(const Value& value, const Limits& limits);

}  // namespace hotconf
