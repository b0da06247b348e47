#include "config/source_object.h"

namespace hotconf {

std::string ObjectId::ToString() const {
  return kind.bare ? name : std::string(kind.name) + " " + (ns.empty() ? "" : ns + "/") + name;
}

}  // namespace hotconf
