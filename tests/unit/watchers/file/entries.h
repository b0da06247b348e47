#pragma once

#include <map>
#include <string>

#include "watchers/source/source.h"

namespace hotconf::test {

using Entries = std::map<std::string, std::string>;

// What a source holds. A document has the key "".
inline Entries EntriesOf(const SourceState& state) {
  Entries entries;
  for (const auto& object : state.objects) {
    if (object->document) entries[""] = *object->document;
    for (const RawEntry& entry : object->entries) entries[entry.key] = *entry.bytes;
  }
  return entries;
}

}  // namespace hotconf::test
