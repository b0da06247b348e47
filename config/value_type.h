#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/core/result.h"
#include "base/document/limits.h"
#include "base/formats/format.h"
#include "config/snapshot.h"

namespace hotconf {

inline constexpr std::array<std::string_view, 12> kTypeNames = {
    "string",   "bool",      "int32", "int64", "float", "duration",
    "quantity", "regexList", "text",  "yaml",  "json",  "toml"};

// The schema's word for it, such as "regexList".
std::string_view TypeName(ValueType type);
std::optional<ValueType> TypeNamed(std::string_view name);
// Of yaml, json and toml.
std::optional<Format> FormatOfType(ValueType type);
inline bool IsDocument(ValueType type) { return type == ValueType::kText || FormatOfType(type); }

struct TypedText {
  Bytes canonical;  // The same pointer, for a document.
  Value::Parsed parsed;
  Bytes spelling;  // Null if it is the canonical form.
};

// Drops a BOM and the space around all but documents. A string loses space only as a line does
// that was saved with its line end. Only the error of a document may quote the text.
Result<TypedText> ParseAs(ValueType type, const Bytes& bytes, const Limits& limits = {},
                          const Form& form = {});

// The form of `value`, which is that of its entry as far as its type leaves it open; `given` is the
// entry's or the default's. `typed` tells `type: text` from no type. The result is never kBytes.
Form FormInForce(const Value& value, const Form& given, bool typed);

}  // namespace hotconf
