#include "config/source_object.h"

#include <algorithm>
#include <array>

namespace hotconf {
namespace {

constexpr std::array<std::string_view, 6> kKindNames = {"file",   "directory", "configMap",
                                                        "secret", "url",       "env"};

}  // namespace

std::string_view KindName(ObjectKind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::optional<ObjectKind> KindNamed(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) return std::nullopt;
  return static_cast<ObjectKind>(found - kKindNames.begin());
}

std::string ObjectId::ToString() const {
  if (kind == ObjectKind::kFile || kind == ObjectKind::kDirectory || kind == ObjectKind::kUrl) {
    return name;
  }
  return std::string(KindName(kind)) + " " + (ns.empty() ? "" : ns + "/") + name;
}

}  // namespace hotconf
