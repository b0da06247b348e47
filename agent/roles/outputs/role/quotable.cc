#include "agent/roles/outputs/role/quotable.h"

#include <filesystem>
#include <set>
#include <string>
#include <utility>

#include "base/core/files.h"
#include "base/core/hash.h"
#include "config/verdict.h"

namespace hotconf::outputs {
namespace {

std::filesystem::path FileOf(const Entry& entry) {
  const ObjectId& object = entry.origin->object;
  const std::filesystem::path path = object.name;
  return object.kind == kFileKind ? path : path / entry.stored_key();
}

// Empty for a private file that is too large or closed to hotconf, as a database or a key may be.
std::optional<std::string> WatchedText(const Value& value, const Limits& limits) {
  const std::filesystem::path path = FileOf(*value.entry);
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return std::nullopt;
  Result<std::string> text = ReadFile(path, limits.entry_bytes);
  if (!text.ok()) return value.secret ? std::nullopt : std::optional("");
  return Sha256(*text) == *value.entry->bytes ? std::optional(*std::move(text)) : std::nullopt;
}

}  // namespace

std::optional<std::vector<Bytes>> QuotableSecrets(
    const Settings& settings, const Catalog& catalog,
    const std::vector<const Catalog::Item*>& contents) {
  std::vector<Bytes> secrets = catalog.Secrets();
  if (settings.watched.empty()) return secrets;
  std::set<const Entry*> seen;
  size_t total = 0;
  for (const Catalog::Item* item : contents) {
    if (item == nullptr || !item->snapshot) continue;
    const Limits& limits = item->snapshot->rules->limits;
    for (const ValuePtr& value : item->snapshot->values) {
      const Entry* entry = value->entry.get();
      if (entry == nullptr || entry->blank || !value->confidential() ||
          !settings.watched.contains(entry->origin->source) || !seen.insert(entry).second) {
        continue;
      }
      std::optional<std::string> text = WatchedText(*value, limits);
      total += text ? text->size() : 0;
      if (!text || total > limits.object_bytes) return std::nullopt;
      secrets.push_back(MakeBytes(*std::move(text)));
    }
  }
  return secrets;
}

}  // namespace hotconf::outputs
