#include "agent/roles/outputs/role/emptiness.h"

#include <algorithm>

#include "base/core/hash.h"
#include "config/layer.h"

namespace hotconf::outputs {
namespace {

constexpr const char* kRemedy =
    " is empty, so the files that were delivered before stay; to accept that, set `allowEmpty: "
    "true` on the source";

std::string PartOfSource(std::string_view key, const std::string& name) {
  return HmacSha256(key, "source " + name);
}

// By its entry and not its source, so that a mistyped `tag` does not make it another list.
std::string PartOfList(std::string_view key, const std::string& name) {
  return HmacSha256(key, "list " + name);
}

constexpr std::string_view kEmpty = "empty ";

bool IsEmptyList(const Entry& entry) { return entry.truncated && !entry.blank; }

// As when the name of a service is mistyped: a list that had members gives way to a new, empty one.
bool TakesThePlaceOfContent(const std::string& list, const std::set<std::string>& before,
                            const std::set<std::string>& now) {
  return !before.contains(std::string(kEmpty) + list) &&
         std::ranges::any_of(before, [&now](const std::string& part) {
           return !part.starts_with(kEmpty) && !now.contains(part);
         });
}

}  // namespace

std::set<std::string> FilledParts(const Settings& settings, const Content& content,
                                  std::string_view key) {
  std::set<std::string> parts;
  if (settings.traced.empty()) return parts;
  std::set<std::string> sources;
  for (const auto& [name, value] : content.used) {
    if (!value || !value->entry) continue;
    const Entry& entry = *value->entry;
    if (!settings.traced.contains(entry.origin->source)) continue;
    if (IsEmptyList(entry)) parts.insert(std::string(kEmpty) + PartOfList(key, name));
    if (IsHollow(entry)) continue;
    sources.insert(entry.origin->source);
    if (entry.form.kind() == Form::Kind::kList) parts.insert(PartOfList(key, name));
  }
  for (const std::string& source : sources) parts.insert(PartOfSource(key, source));
  return parts;
}

std::string WhyDrained(const Settings& settings, const Content& offered,
                       const delivery::Version& live, const std::set<std::string>& vacant,
                       std::string_view key) {
  if (settings.traced.empty() || live.id.empty()) return "";
  for (const auto& [name, value] : offered.used) {
    const Entry* entry = value ? value->entry.get() : nullptr;
    if (entry == nullptr || !IsEmptyList(*entry) ||
        !settings.guarded.contains(entry->origin->source))
      continue;
    const std::string list = PartOfList(key, name);
    if (!live.filled || live.filled->contains(list) ||
        TakesThePlaceOfContent(list, *live.filled, FilledParts(settings, offered, key))) {
      return entry->origin->source + ": " + name + kRemedy;
    }
  }
  const auto emptied = std::ranges::find_if(vacant, [&](const std::string& source) {
    return settings.guarded.contains(source) && live.filled &&
           live.filled->contains(PartOfSource(key, source));
  });
  return emptied != vacant.end() ? *emptied + kRemedy : "";
}

std::string WhyEmptied(const Settings& settings, const Content& offered, const Content& found,
                       const std::set<std::string>& vacant) {
  if (found.files.empty() || found.fingerprint == offered.fingerprint) return "";
  bool has_entries = false;
  for (const auto& [key, value] : offered.used) {
    if (!value || !value->entry) continue;
    has_entries = true;
    const std::string& source = value->entry->origin->source;
    const folder::File* before = folder::FindFile(found.files, settings.PathOf(key));
    if (value->entry->truncated && value->entry->blank && settings.guarded.contains(source) &&
        before != nullptr && !IsBlank(*before->bytes)) {
      return source + ": " + key + kRemedy;
    }
  }
  const auto emptied = std::ranges::find_first_of(vacant, settings.guarded);
  return !has_entries && emptied != vacant.end() ? *emptied + kRemedy : "";
}

}  // namespace hotconf::outputs
