#include "config/slips.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "base/core/text.h"
#include "config/value_type.h"

namespace hotconf {
namespace {

// Whether `holds` is true of "a" or "a.b", for the key "a.b.c".
template <typename Predicate>
bool AnyKeyAbove(std::string_view key, const Predicate& holds) {
  constexpr size_t kMaxLooked = 256;  // Each takes a pass over the key.
  for (size_t dot = key.find('.'); dot < kMaxLooked; dot = key.find('.', dot + 1)) {
    if (holds(key.substr(0, dot))) return true;
  }
  return false;
}

// `given` has the keys of the object at hand.
bool StraysFromKey(const Schema& schema, std::string_view key,
                   const std::unordered_set<std::string_view>& given) {
  const auto strays = [&](std::string_view secret) {
    return IsBelow(key, secret) || IsBelow(secret, key) || !given.contains(secret);
  };
  const auto nearly_a_document = [&](std::string_view above) {
    return std::ranges::any_of(schema.like_secret_keys.Of(above), [&](std::string_view secret) {
      return !given.contains(secret) && FormatOfType(schema.Find(secret)->type) &&
             IsNearMiss(above, secret);
    });
  };
  return std::ranges::any_of(schema.like_secret_keys.Of(key), strays) ||
         AnyKeyAbove(key, nearly_a_document);
}

bool StraysFromPattern(const Schema& schema, const Entry& entry, const KeyRule& secret) {
  return IsBelow(secret.name, entry.key) || AnyKeyAbove(entry.key, [&](std::string_view above) {
           return MatchesGlob(secret.name, above) && schema.Find(above) == &secret;
         });
}

// `server: port:8080` and `server: [port: 8080]` are mappings gone wrong; `server: off` may not be.
bool IsFailedMapping(const Entry& entry) {
  return entry.form.kind() == Form::Kind::kList ||
         (entry.form.is_parsed() && entry.bytes->find_first_of(":=") != std::string::npos);
}

std::optional<SlipReport> SlipOfShape(const Entry& entry, const KeyRule& meant) {
  if (IsBelow(meant.name, entry.key) && !entry.blank) {
    return SlipReport{
        fmt::format("is one value, but the schema has {} below it; write a mapping here, with a "
                    "space after each colon, or name this key in the schema",
                    Quote(meant.name)),
        IsFailedMapping(entry)};
  }
  if (!IsBelow(entry.key, meant.name)) return std::nullopt;
  return SlipReport{
      fmt::format("is below {}, which the schema types as {}, so it does not set that; give that "
                  "key one value, or name this key in the schema",
                  Quote(meant.name), TypeName(meant.type)),
      entry.form.is_parsed() && entry.form.IsStep(meant.name.size())};
}

}  // namespace

void HideStraySecrets(const Schema& schema, std::vector<EntryPtr>& entries) {
  if (schema.like_secret_keys.empty() && std::ranges::none_of(schema.patterns, &KeyRule::secret)) {
    return;
  }
  std::unordered_set<std::string_view> given;
  for (const EntryPtr& entry : entries) {
    const auto named = schema.keys.find(entry->key);
    if (named != schema.keys.end() && named->second.secret) given.insert(named->first);
  }
  for (EntryPtr& entry : entries) {
    if (entry->secret || entry->blank || entry->form.is_empty_mapping() ||
        schema.keys.contains(entry->key)) {
      continue;
    }
    const auto from_pattern = [&](const KeyRule& rule) {
      return rule.secret && StraysFromPattern(schema, *entry, rule);
    };
    if (StraysFromKey(schema, entry->key, given) ||
        std::ranges::any_of(schema.patterns, from_pattern)) {
      entry = AsSecret(entry);
    }
  }
}

std::optional<SlipReport> ReportSlip(const Schema& schema, const Entry& entry,
                                     const Snapshot& supplied) {
  std::optional<SlipReport> likely;
  for (const std::string_view key : schema.like_keys.Of(entry.key)) {
    if (EqualsIgnoringCase(key, entry.key)) {
      return SlipReport{fmt::format("unknown key; letter case matters, so write \"{}\"", key)};
    }
    std::optional<SlipReport> slip = SlipOfShape(entry, *schema.Find(key));
    if (!slip && IsNearMiss(entry.key, key)) {
      slip = {fmt::format("unknown key; the nearest one in the schema is \"{}\"", key)};
    }
    if (!slip) continue;
    const Value* given = supplied.Find(key);
    const bool beside = given != nullptr && given->entry->origin == entry.origin;
    if (slip->certain && !beside && schema.Find(entry.key) == nullptr) return slip;
    if (given == nullptr && !likely) likely = {std::move(slip->message)};
  }
  return likely;
}

}  // namespace hotconf
