#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/core/result.h"
#include "base/document/limits.h"
#include "config/snapshot.h"

namespace hotconf {

inline constexpr std::array<std::string_view, 11> kTypeNames = {
    "string",   "bool",      "int32", "int64", "float", "duration",
    "quantity", "regexList", "text",  "yaml",  "json"};

// The schema's word for it, such as "regexList".
std::string_view TypeName(ValueType type);
std::optional<ValueType> TypeNamed(std::string_view name);
inline bool IsDocument(ValueType type) {
  return type == ValueType::kText || type == ValueType::kYaml || type == ValueType::kJson;
}

struct TypedText {
  Bytes canonical;  // The same pointer, for a document.
  Value::Parsed parsed;
};

// Drops a BOM and the space around all but documents. Only a YAML error may quote the text.
Result<TypedText> ParseAs(ValueType type, const Bytes& bytes, const Limits& limits = {});

}  // namespace hotconf
