#include "config/source_object.h"

namespace hotconf {

std::string ObjectId::ToString() const {
  return kind.bare ? name : std::string(kind.name) + " " + (ns.empty() ? "" : ns + "/") + name;
}

Readers CommonReaders(const Readers& a, const Readers& b) {
  if (a.everyone) return b;
  return b.everyone || a == b ? a : kOwnerOnly;
}

}  // namespace hotconf
