#include "config/schema.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/files.h"
#include "base/core/text.h"
#include "base/document/pointer.h"
#include "base/document/reader.h"

namespace hotconf {
namespace {

constexpr std::string_view kYunikornSchema =
#include "yunikorn.yaml.inc"
    ;

bool IsOrdered(ValueType type) {
  return type == ValueType::kInt32 || type == ValueType::kInt64 || type == ValueType::kFloat ||
         type == ValueType::kDuration || type == ValueType::kQuantity;
}

std::optional<TypedText> ReadTyped(const Reader& setting, const KeyRule& rule) {
  if (!setting.present()) return std::nullopt;
  Result<TypedText> typed =
      rule.Parse(MakeBytes(FlatText(setting.node())), Limits{}, FormOf(setting.node()));
  if (typed.ok()) return *std::move(typed);
  setting.Fail(typed.error().message);
  return std::nullopt;
}

void ReadBounds(const Reader& entry, KeyRule& rule) {
  if (!IsOrdered(rule.type) && (entry["min"].present() || entry["max"].present())) {
    entry.Fail("min and max are for numbers, durations and quantities");
    return;
  }
  rule.min = ReadTyped(entry["min"], rule);
  rule.max = ReadTyped(entry["max"], rule);
  std::vector<std::string> choices;
  for (const Reader& item : entry["enum"].Items()) {
    if (const auto choice = ReadTyped(item, rule)) choices.push_back(*choice->canonical);
  }
  rule.choices = std::move(choices);
}

void ReadRestartOnly(const Reader& list, KeyRule& rule) {
  if (list.present() && !FormatOfType(rule.type)) {
    list.Fail("is for the types yaml, json and toml; for others, set reloadable: false");
  }
  for (const Reader& item : list.Items()) {
    const std::string& pointer = rule.restart_only.emplace_back(item.Text());
    if (pointer.empty() || !ParsePointer(pointer)) {
      item.Fail("must be a JSON Pointer, such as /server/port");
    }
  }
}

KeyRule ReadRule(const Reader& entry, size_t order) {
  entry.Only({"type", "default", "min", "max", "enum", "required", "secret", "reloadable",
              "restartOnly", "merge", "description"});
  if (!entry.present()) entry.Fail("needs a type, as in {type: string}");
  const std::string type = entry.Required("type").OneOf(kTypeNames);
  KeyRule rule{.name = entry.name(),
               .order = order,
               .type = TypeNamed(type).value_or(ValueType::kText),
               .required = entry["required"].Bool(),
               .secret = entry["secret"].Bool(),
               .reloadable = entry["reloadable"].Bool(true),
               .merge = entry["merge"].Bool()};
  if (rule.merge && !FormatOfType(rule.type)) {
    entry["merge"].Fail("is for the types yaml, json and toml");
  }
  ReadBounds(entry, rule);
  ReadRestartOnly(entry["restartOnly"], rule);
  if (const Reader fallback = entry["default"]; ReadTyped(fallback, rule)) {
    rule.fallback = MakeBytes(FlatText(fallback.node()));
    rule.fallback_form = FormOf(fallback.node());
  }
  if (rule.required && rule.fallback) entry.Fail("cannot both be required and have a default");
  return rule;
}

}  // namespace

Result<TypedText> KeyRule::Parse(const Bytes& bytes, const Limits& limits, const Form& form) const {
  Result<TypedText> typed = ParseAs(type, bytes, limits, form);
  if (!typed.ok()) return typed;
  // No space around one of the choices is meant.
  if (type == ValueType::kString && !choices.empty() &&
      std::ranges::count(choices, *typed->canonical) == 0) {
    typed->canonical = MakeBytes(std::string(Trim(*typed->canonical)));
  }
  if (min && typed->parsed < min->parsed) return Error{"below the minimum of " + *min->canonical};
  if (max && typed->parsed > max->parsed) return Error{"above the maximum of " + *max->canonical};
  if (!choices.empty() && std::ranges::find(choices, *typed->canonical) == choices.end()) {
    const bool miscased = std::ranges::any_of(choices, [&](const std::string& choice) {
      return EqualsIgnoringCase(choice, *typed->canonical);
    });
    return Error{"not one of: " + Join(choices, ", ") + (miscased ? " (letter case matters)" : "")};
  }
  return typed;
}

void Schema::IndexKeys() {
  std::vector<std::string> all;
  std::vector<std::string> secret;
  for (const auto& [key, rule] : keys) {
    all.push_back(key);
    if (rule.secret) secret.push_back(key);
  }
  like_keys = Lookalikes(std::move(all));
  like_secret_keys = Lookalikes(std::move(secret));
}

const KeyRule* Schema::Find(std::string_view key) const {
  if (const auto named = keys.find(key); named != keys.end()) return &named->second;
  const auto matched = std::ranges::find_if(
      patterns, [key](const KeyRule& rule) { return MatchesGlob(rule.name, key); });
  return matched == patterns.end() ? nullptr : &*matched;
}

bool Schema::IsSecret(std::string_view key) const {
  if (const KeyRule* rule = Find(key); rule != nullptr && rule->secret) return true;
  if (keys.contains(key)) return false;
  const auto by_key = [key](std::string_view secret) { return EqualsIgnoringCase(secret, key); };
  // Where it matches as it is, the schema has chosen to put another pattern first.
  const auto by_pattern = [key](const KeyRule& rule) {
    return rule.secret && MatchesGlob(ToLower(rule.name), ToLower(key)) &&
           !MatchesGlob(rule.name, key);
  };
  return std::ranges::any_of(like_secret_keys.Of(key), by_key) ||
         std::ranges::any_of(patterns, by_pattern);
}

bool Schema::TakesMapping(std::string_view key) const {
  const KeyRule* rule = Find(key);
  if (rule == nullptr || (rule->type != ValueType::kYaml && rule->type != ValueType::kJson)) {
    return false;
  }
  const std::string prefix = std::string(key) + ".";
  const auto next = keys.lower_bound(prefix);
  return next == keys.end() || !next->first.starts_with(prefix);
}

Schema ParseSchema(std::string_view text, Errors& errors) {
  Schema schema;
  const Result<Node> document = ParseDocument(text);
  if (!document.ok()) {
    errors.push_back(document.error());
    return schema;
  }
  const Reader root(*document, errors);
  if (!root.present()) root.Fail("is empty; a schema has `keys` or `patterns`");
  root.Only({"version", "unknownKeys", "keys", "patterns"});
  root["version"].OneOf({"1"});
  const std::string unknown = root["unknownKeys"].OneOf({"allow", "warn", "reject"});
  if (unknown == "warn") schema.unknown_keys = Schema::UnknownKeys::kWarn;
  if (unknown == "reject") schema.unknown_keys = Schema::UnknownKeys::kReject;
  size_t order = 0;
  for (const Reader& entry : root["keys"].Members()) {
    schema.keys.emplace(entry.name(), ReadRule(entry, order++));
  }
  schema.IndexKeys();
  for (const Reader& entry : root["patterns"].Members()) {
    const KeyRule& rule = schema.patterns.emplace_back(ReadRule(entry, order++));
    if (rule.required || rule.fallback)
      entry.Fail("a pattern cannot be required or have a default");
  }
  return schema;
}

Schema LoadSchema(std::string_view name, const std::filesystem::path& base, Errors& errors) {
  if (name == "builtin:yunikorn") {
    Schema schema = ParseSchema(kYunikornSchema, errors);
    schema.logger = "shim.config";  // So that YuniKorn's log.shim.config.level keeps its meaning.
    return schema;
  }
  if (ToLower(name).starts_with("builtin:")) {
    errors.push_back(Error{"the only built-in schema is builtin:yunikorn"}.In(name));
    return {};
  }
  const std::filesystem::path path = (base / name).lexically_normal();
  const Result<std::string> text = ReadFile(path, Limits{}.entry_bytes);
  if (!text.ok()) {
    errors.push_back(text.error());
    return {};
  }
  Errors found;
  Schema schema = ParseSchema(*text, found);
  for (const Error& error : found) errors.push_back(error.In(path.native()));
  return schema;
}

}  // namespace hotconf
