#pragma once

#include <algorithm>

#include "config/source_object.h"

namespace hotconf {

// Whether they hold the same, for the same readers, whatever their versions and annotations.
inline bool SameData(const SourceObject& a, const SourceObject& b) {
  const auto same_bytes = [](const Bytes& x, const Bytes& y) {
    return x == y || (x && y && *x == *y);
  };
  return a.id == b.id && a.readers == b.readers && a.errors == b.errors &&
         same_bytes(a.document, b.document) &&
         std::ranges::equal(a.entries, b.entries, [&](const RawEntry& x, const RawEntry& y) {
           return x.key == y.key && x.binary == y.binary && x.readers == y.readers &&
                  x.form == y.form && same_bytes(x.bytes, y.bytes);
         });
}

}  // namespace hotconf
