#include "config/value_type.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/core/text.h"
#include "base/document/document.h"
#include "base/document/scalars.h"

namespace hotconf {
namespace {

Result<std::vector<std::string>> ParseRegexList(std::string_view text) {
  std::vector<std::string> patterns;
  for (const std::string_view piece : Split(text, ',')) {
    if (Trim(piece).empty()) continue;
    const RE2 compiled(patterns.emplace_back(Trim(piece)), RE2::Quiet);
    if (!compiled.ok()) {
      const std::string& cause = compiled.error();  // Quotes the pattern after a colon.
      return Error{fmt::format("not a list of RE2 patterns: {} in pattern {}",
                               cause.substr(0, cause.find(':')), patterns.size())};
    }
  }
  return patterns;
}

template <typename Stored, typename T, typename Format>
Result<TypedText> Canonical(const Result<T>& parsed, Format format) {
  if (!parsed.ok()) return parsed.error();
  return TypedText{MakeBytes(format(*parsed)), Stored(*parsed)};
}

Result<void> CheckDocument(ValueType type, std::string_view text, const Limits& limits) {
  if (type == ValueType::kText) return {};
  const Result<std::vector<Node>> documents =
      ParseDocuments(text, limits, type == ValueType::kJson ? Syntax::kJson : Syntax::kYaml);
  if (!documents.ok()) return documents.error();
  return {};
}

}  // namespace

std::string_view TypeName(ValueType type) { return kTypeNames.at(static_cast<size_t>(type)); }

std::optional<ValueType> TypeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kTypeNames, name);
  if (found == kTypeNames.end()) return std::nullopt;
  return static_cast<ValueType>(found - kTypeNames.begin());
}

Result<TypedText> ParseAs(ValueType type, const Bytes& bytes, const Limits& limits) {
  const std::string_view text = Trim(WithoutBom(*bytes));
  const auto plain = [](auto value) { return fmt::format("{}", value); };
  switch (type) {
    case ValueType::kString:
      return TypedText{MakeBytes(std::string(text))};
    case ValueType::kBool:
      return Canonical<bool>(ParseBool(text), plain);
    case ValueType::kInt32:
      return Canonical<int64_t>(ParseInt32(text), plain);
    case ValueType::kInt64:
      return Canonical<int64_t>(ParseInt64(text), plain);
    case ValueType::kFloat:
      return Canonical<double>(ParseFloat(text), plain);
    case ValueType::kDuration:
      return Canonical<Duration>(ParseDuration(text), FormatDuration);
    case ValueType::kQuantity:
      return Canonical<Quantity>(Quantity::Parse(text), std::mem_fn(&Quantity::ToString));
    case ValueType::kRegexList:
      return Canonical<std::vector<std::string>>(ParseRegexList(text),
                                                 [](const auto& list) { return Join(list, ","); });
    case ValueType::kText:
    case ValueType::kYaml:
    case ValueType::kJson:
      break;
  }
  if (Result<void> checked = CheckDocument(type, *bytes, limits); !checked.ok()) {
    return checked.error();
  }
  return TypedText{bytes};
}

}  // namespace hotconf
