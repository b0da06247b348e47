#include "config/value_type.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/core/text.h"
#include "base/document/document.h"
#include "base/document/scalars.h"

namespace hotconf {
namespace {

// The items of a file's list or of a JSON list of strings. Nothing for other text.
std::optional<Node> AsList(std::string_view text, const Form& form, const Limits& limits) {
  if (form.kind() == Form::Kind::kList) {
    Result<Node> list = NodeOf(text, form, limits);
    return list.ok() ? std::optional(*std::move(list)) : std::nullopt;
  }
  if (!text.starts_with('[')) return std::nullopt;
  Result<std::vector<Node>> json = ParseDocuments(text, limits, Syntax::kJson);
  // Otherwise it is a class of characters, as [12] is.
  if (!json.ok() || !std::ranges::all_of(json->front().children, &Node::quoted))
    return std::nullopt;
  return std::move(json->front());
}

Result<std::vector<std::string>> ParseRegexList(std::string_view text, const Form& form,
                                                const Limits& limits) {
  const std::optional<Node> list = AsList(text, form, limits);
  std::vector<std::string_view> pieces = list ? std::vector<std::string_view>() : Split(text, ',');
  for (const Node& item : list ? std::span(list->children) : std::span<const Node>()) {
    if (!item.is_scalar() || item.text.find(',') != std::string::npos) {
      return Error{fmt::format("not a list of RE2 patterns: item {} is no text, or has a comma",
                               pieces.size() + 1)};
    }
    pieces.emplace_back(item.text);
  }
  std::vector<std::string> patterns;
  for (const std::string_view piece : pieces) {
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

template <typename Stored, typename T, typename Print>
Result<TypedText> Canonical(std::string_view text, const Result<T>& parsed, Print print) {
  if (!parsed.ok()) return parsed.error();
  TypedText typed{MakeBytes(print(*parsed)), Stored(*parsed)};
  if (*typed.canonical != text) typed.spelling = MakeBytes(std::string(text));
  return typed;
}

// `echo fast > mode` gives `fast`. Any other space is its author's own.
std::string_view StringIn(std::string_view bytes, const Form& form) {
  if (form.is_parsed()) return bytes;
  const std::string_view text = WithoutBom(bytes);
  const bool saved_line =
      text.find('\n') != std::string_view::npos && Trim(text).find('\n') == std::string_view::npos;
  return saved_line ? Trim(text) : text;
}

Form::Kind KindInForce(ValueType type, Form::Kind given, bool typed) {
  using enum Form::Kind;
  if (given == kList || given == kMapping) return given;  // The schema has no type for lists.
  if (type == ValueType::kString) return kString;
  return typed || given == kBytes ? kText : given;
}

}  // namespace

std::string_view TypeName(ValueType type) { return kTypeNames.at(static_cast<size_t>(type)); }

std::optional<ValueType> TypeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kTypeNames, name);
  if (found == kTypeNames.end()) return std::nullopt;
  return static_cast<ValueType>(found - kTypeNames.begin());
}

std::optional<Format> FormatOfType(ValueType type) {
  if (type == ValueType::kYaml) return Format::kYaml;
  if (type == ValueType::kJson) return Format::kJson;
  return type == ValueType::kToml ? std::optional(Format::kToml) : std::nullopt;
}

Result<TypedText> ParseAs(ValueType type, const Bytes& bytes, const Limits& limits,
                          const Form& form) {
  const std::string_view text = Trim(WithoutBom(*bytes));
  const auto plain = [](auto value) { return fmt::format("{}", value); };
  switch (type) {
    case ValueType::kString:
      return TypedText{MakeBytes(std::string(StringIn(*bytes, form)))};
    case ValueType::kBool:
      return Canonical<bool>(text, ParseBool(text), plain);
    case ValueType::kInt32:
      return Canonical<int64_t>(text, ParseInt32(text), plain);
    case ValueType::kInt64:
      return Canonical<int64_t>(text, ParseInt64(text), plain);
    case ValueType::kFloat:
      return Canonical<double>(text, ParseFloat(text), plain);
    case ValueType::kDuration:
      return Canonical<Duration>(text, ParseDuration(text), FormatDuration);
    case ValueType::kQuantity:
      return Canonical<Quantity>(text, Quantity::Parse(text), std::mem_fn(&Quantity::ToString));
    case ValueType::kRegexList:
      return Canonical<std::vector<std::string>>(text, ParseRegexList(text, form, limits),
                                                 [](const auto& list) { return Join(list, ","); });
    case ValueType::kText:
    case ValueType::kYaml:
    case ValueType::kJson:
    case ValueType::kToml:
      break;
  }
  if (const std::optional<Format> format = FormatOfType(type)) {
    const Result<void> checked = CheckWellFormed(*format, *bytes, limits);
    if (!checked.ok()) return checked.error();
  }
  return TypedText{bytes};
}

Form FormInForce(const Value& value, const Form& given, bool typed) {
  const std::string& key = value.key;
  std::vector<size_t> dots;
  if (const Entry* placing = PlacingEntry(value)) {
    dots = placing->form.dots();
  } else if ((typed && IsDocument(value.type)) || key.starts_with('.') || key.ends_with('.') ||
             key.find("..") != std::string::npos) {
    AddDots(key, 0, dots);
  }
  const Form::Kind kind = KindInForce(value.type, given.kind(), typed);
  if (kind == given.kind() && dots == given.dots()) return given;
  return Form(kind, std::move(dots), given.spelled());
}

}  // namespace hotconf
