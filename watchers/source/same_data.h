#pragma once

#include <algorithm>

#include "config/source_object.h"

namespace hotconf {

// Whether they hold the same, for the same readers, whatever their versions and annotations.
inline bool SameData(const SourceObject& a, const SourceObject& b) {
  return a.id == b.id && a.readers == b.readers && a.errors == b.errors &&
         SameBytes(a.document, b.document) &&
         std::ranges::equal(a.entries, b.entries, [&](const RawEntry& x, const RawEntry& y) {
           return x.key == y.key && x.binary == y.binary && x.readers == y.readers &&
                  x.form == y.form && SameBytes(x.bytes, y.bytes);
         });
}

}  // namespace hotconf
