#include "agent/roles/outputs/role/emptiness.h"

#include <algorithm>

#include "config/layer.h"

namespace hotconf::outputs {

std::string WhyEmptied(const Settings& settings, const Content& offered, const Content& found,
                       const std::set<std::string>& vacant) {
  constexpr const char* kRemedy =
      " is empty, so the files that were delivered before stay; to accept that, set `allowEmpty: "
      "true` on the source";
  if (found.files.empty() || found.fingerprint == offered.fingerprint) return "";
  bool has_entries = false;
  for (const auto& [key, value] : offered.used) {
    if (!value || !value->entry) continue;
    has_entries = true;
    const std::string& source = value->entry->origin->source;
    const folder::File* before = folder::FindFile(found.files, settings.PathOf(key));
    if (value->entry->truncated && settings.guarded.contains(source) && before != nullptr &&
        !IsBlank(*before->bytes)) {
      return source + ": " + key + kRemedy;
    }
  }
  const auto emptied = std::ranges::find_first_of(vacant, settings.guarded);
  return !has_entries && emptied != vacant.end() ? *emptied + kRemedy : "";
}

}  // namespace hotconf::outputs
