#include "config/slips.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "base/core/text.h"
#include "config/value_type.h"

namespace hotconf {
namespace {

// `db.password` is below `db`, in any letter case.
bool IsBelow(std::string_view key, std::string_view above) {
  return key.size() > above.size() && key[above.size()] == '.' &&
         EqualsIgnoringCase(key.substr(0, above.size()), above);
}

// Whether one slip of the hand leads from the key of `meant` to `loose`, a LooseName().
bool IsNearMiss(std::string_view loose, const KeyRule& meant) {
  std::string_view known = meant.loose_name;
  if (loose.size() > known.size() + 2 || known.size() > loose.size() + 2) return false;
  while (!loose.empty() && !known.empty() && loose.front() == known.front()) {
    loose.remove_prefix(1);
    known.remove_prefix(1);
  }
  while (!loose.empty() && !known.empty() && loose.back() == known.back()) {
    loose.remove_suffix(1);
    known.remove_suffix(1);
  }
  if (loose.empty() && known.empty()) return true;
  if (loose.size() > 2 || known.size() > 2) return false;
  // Names that differ in a number are a series, and short ones are all near each other.
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  if (std::ranges::any_of(loose, is_digit) || std::ranges::any_of(known, is_digit)) return false;
  const size_t last_name = meant.name.size() - (meant.name.rfind('.') + 1);
  if (loose.size() == 2 && known.size() == 2) return loose[0] == known[1] && loose[1] == known[0];
  if (loose.size() <= 1 && known.size() <= 1) return last_name >= 4;
  return (loose.empty() || known.empty()) && last_name >= 8;
}

// Whether `holds` is true of "a" or "a.b", for the key "a.b.c".
template <typename Predicate>
bool AnyKeyAbove(std::string_view key, const Predicate& holds) {
  constexpr size_t kMaxLooked = 256;  // Each takes a pass over the key.
  for (size_t dot = key.find('.'); dot < kMaxLooked; dot = key.find('.', dot + 1)) {
    if (holds(key.substr(0, dot))) return true;
  }
  return false;
}

struct SecretKey {
  const KeyRule* rule;
  bool given;  // By the object at hand.
};

bool StraysFromKey(const Entry& entry, std::string_view loose, const SecretKey& secret) {
  const KeyRule& rule = *secret.rule;
  if (IsBelow(entry.key, rule.name) || IsBelow(rule.name, entry.key)) return true;
  if (secret.given) return false;
  const auto near = [&rule](std::string_view above) { return IsNearMiss(LooseName(above), rule); };
  return IsNearMiss(loose, rule) || (FormatOfType(rule.type) && AnyKeyAbove(entry.key, near));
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

std::string LooseName(std::string_view key) {
  std::string loose = ToLower(key);
  std::erase_if(loose, [](char c) { return c == '.' || c == '-' || c == '_'; });
  return loose;
}

void HideStraySecrets(const Schema& schema, std::vector<EntryPtr>& entries) {
  std::vector<SecretKey> keys;
  for (const std::string& key : schema.secret_keys) {
    keys.push_back({&schema.keys.at(key), std::ranges::count(entries, key, &Entry::key) > 0});
  }
  if (keys.empty() && std::ranges::none_of(schema.patterns, &KeyRule::secret)) return;
  for (EntryPtr& entry : entries) {
    if (entry->secret || entry->blank || entry->form.is_empty_mapping() ||
        schema.keys.contains(entry->key)) {
      continue;
    }
    const std::string loose = LooseName(entry->key);
    const auto from_key = [&](const SecretKey& key) { return StraysFromKey(*entry, loose, key); };
    const auto from_pattern = [&](const KeyRule& rule) {
      return rule.secret && StraysFromPattern(schema, *entry, rule);
    };
    if (std::ranges::none_of(keys, from_key) &&
        std::ranges::none_of(schema.patterns, from_pattern)) {
      continue;
    }
    auto secret = std::make_shared<Entry>(*entry);
    secret->secret = true;
    entry = std::move(secret);
  }
}

std::optional<SlipReport> ReportSlip(const Schema& schema, const Entry& entry,
                                     const Snapshot& supplied) {
  if (schema.keys.empty()) return std::nullopt;
  const std::string loose = LooseName(entry.key);
  std::optional<SlipReport> likely;
  for (const auto& [key, rule] : schema.keys) {
    if (EqualsIgnoringCase(key, entry.key)) {
      return SlipReport{fmt::format("unknown key; letter case matters, so write \"{}\"", key)};
    }
    std::optional<SlipReport> slip = SlipOfShape(entry, rule);
    if (!slip && IsNearMiss(loose, rule)) {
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
