#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/document/limits.h"
#include "config/lookalikes.h"
#include "config/snapshot.h"
#include "config/value_type.h"

namespace hotconf {

struct KeyRule {
  std::string name;  // The key, or the pattern.
  size_t order = 0;  // Its place in the schema.
  ValueType type = ValueType::kText;
  Bytes fallback;  // The default, as written; null if there is none.
  Form fallback_form;
  std::optional<TypedText> min;
  std::optional<TypedText> max;
  std::vector<std::string> choices;       // In canonical form.
  std::vector<std::string> restart_only;  // JSON Pointers into a document.
  bool required = false;
  bool secret = false;
  bool reloadable = true;
  bool merge = false;

  // ParseAs(), and then the bounds and choices.
  Result<TypedText> Parse(const Bytes& bytes, const Limits& limits, const Form& form = {}) const;
};

// What the entries must be like. The empty schema takes every entry as free text.
struct Schema {
  enum class UnknownKeys { kAllow, kWarn, kReject };

  UnknownKeys unknown_keys = UnknownKeys::kAllow;
  std::map<std::string, KeyRule, std::less<>> keys;
  std::vector<KeyRule> patterns;
  std::string logger = "config";  // Where reloads are logged.
  // As of the last IndexKeys().
  Lookalikes like_keys;
  Lookalikes like_secret_keys;

  // Call it after a change of `keys`.
  void IndexKeys();

  // The key's own rule, else the first pattern that matches, else null.
  const KeyRule* Find(std::string_view key) const;
  // By its rule, or by that which it would have in another letter case.
  bool IsSecret(std::string_view key) const;
  // Whether a file's mapping at `key` is that key's document, and so is not flattened.
  bool TakesMapping(std::string_view key) const;
};

// The schema is of use only if this adds no error.
Schema ParseSchema(std::string_view text, Errors& errors);
// `name` is "builtin:yunikorn", or a path that starts at `base`.
Schema LoadSchema(std::string_view name, const std::filesystem::path& base, Errors& errors);

}  // namespace hotconf
