// The functions that text/template itself has.
#include <fmt/core.h>

#include <algorithm>

#include "agent/roles/outputs/go_template/fault.h"
#include "agent/roles/outputs/go_template/functions.h"
#include "agent/roles/outputs/go_template/print.h"
#include "agent/roles/outputs/go_template/runes.h"
#include "base/core/text.h"

namespace hotconf::go_template {
namespace {

void RequireOneKind(const Call& call, const Value& a, const Value& b) {
  if (a.kind == b.kind) return;
  const std::string key = call.run().KeyOf(a);
  Fail(fmt::format("{} cannot compare {} with {}", call.name(), KindName(a), KindName(b)),
       key.empty() ? call.run().KeyOf(b) : key);
}

bool Equal(const Call& call, const Value& a, const Value& b) {
  if (a.is_nil() || b.is_nil()) return a.kind == b.kind;
  if (a.has_members()) call.Needs("scalars", a);
  RequireOneKind(call, a, b);
  if (a.is_string()) return call.String(a).text == b.text;
  return a.integer == b.integer && a.real == b.real;
}

bool Less(const Call& call) {
  for (const Value& value : call.arguments()) {
    if (value.is_int() || value.is_string() || value.kind == Value::Kind::kFloat) continue;
    call.Needs("numbers or strings", value);
  }
  RequireOneKind(call, call[0], call[1]);
  if (call[0].is_string()) return call.Text(0) < call[1].text;
  return call[0].integer < call[1].integer || call[0].real < call[1].real;
}

bool AtMost(const Call& call) { return Less(call) || Equal(call, call[0], call[1]); }

Value EqualsAny(const Call& call) {
  const auto equal = [&](const Value& other) { return Equal(call, call[0], other); };
  return Value::Bool(std::ranges::any_of(call.arguments().subspan(1), equal));
}

// Of a string or a list.
size_t Extent(const Call& call, const Value& value) {
  if (!value.is_string() && !value.is_list()) call.Needs("a string or a list", value);
  return value.is_string() ? value.text.size() : value.size;
}

size_t Position(const Call& call, const Value& index, const Value& in, size_t past_last) {
  if (!index.is_int()) call.Needs("an integer", index);
  if (index.integer < 0 || static_cast<size_t>(index.integer) >= past_last) {
    Fail(fmt::format("{} is out of range", call.name()), call.run().KeyOf(in));
  }
  return index.integer;
}

Value IndexOnce(const Call& call, const Value& in, const Value& index) {
  Run& run = call.run();
  if (in.is_map()) {
    if (!index.is_string()) call.Needs("a string for a mapping", index);
    return run.Find(in, index);
  }
  const size_t at = Position(call, index, in, Extent(call, in));
  if (in.is_list()) return run.Take(in, run.Members(in)[at]);
  Value byte = Value::Int(static_cast<unsigned char>(in.text[at]));
  byte.is_byte = true;
  return byte;
}

Value Index(const Call& call) {
  Value value = call[0];
  if (value.is_nil()) call.Needs("a mapping, a list or a string", value);
  for (const Value& index : call.arguments().subspan(1)) value = IndexOnce(call, value, index);
  return value;
}

Value Slice(const Call& call) {
  const Value& whole = call[0];
  const size_t extent = Extent(call, whole);
  if (whole.is_string() && call.size() == 4) call.Needs("a list for three indexes", whole);
  const auto bound = [&](size_t i, size_t limit, size_t unstated) {
    return i < call.size() ? Position(call, call[i], whole, limit + 1) : unstated;
  };
  const size_t end = bound(2, bound(3, extent, extent), extent);
  const size_t begin = bound(1, end, 0);
  if (whole.is_string()) return Value::String(whole.text.substr(begin, end - begin));
  return {.kind = Value::Kind::kList,
          .members = call.run().Members(whole).data() + begin,
          .size = end - begin};
}

Value Length(const Call& call) {
  const Value& value = call[0];
  if (!value.is_map()) return Value::Int(static_cast<int64_t>(Extent(call, value)));
  // Each member of a mapping may be an entry of its own, on which the count depends.
  for (const Member& member : call.run().Members(value)) call.run().Take(value, member);
  return Value::Int(static_cast<int64_t>(value.size));
}

template <void (*kPrint)(std::span<const Value>, Run&, Buffer&)>
Value Printed(const Call& call) {
  Buffer text(call.run().budget());
  kPrint(call.arguments(), call.run(), text);
  return call.run().MakeString(std::move(text));
}

Value Formatted(const Call& call) {
  if (!call[0].is_string()) call.Needs("a string as its format", call[0]);
  Buffer text(call.run().budget());
  Printf(call.Text(0), call.arguments().subspan(1), call.run(), text);
  return call.run().MakeString(std::move(text));
}

std::string ForHtml(const Rune& rune) {
  switch (rune.code) {
    case '\0':
      return Encode(kReplacement);
    case '"':
      return "&#34;";
    case '\'':
      return "&#39;";
    case '&':
      return "&amp;";
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    default:
      return std::string(rune.bytes);
  }
}

std::string ForJavaScript(const Rune& rune) {
  const char32_t c = rune.code;
  if (c == '\\' || c == '\'' || c == '"') return '\\' + std::string(rune.bytes);
  const bool markup = c == '<' || c == '>' || c == '&' || c == '=';
  if (!markup && (IsPrint(c) || c == 0x7F)) return std::string(rune.bytes);
  return fmt::format("\\u{:04X}", static_cast<uint32_t>(c));
}

std::string ForQuery(const Rune& rune) { return rune.code == ' ' ? "+" : UrlEncode(rune.bytes); }

template <std::string (*kEscape)(const Rune&)>
Value Escaped(const Call& call) {
  std::vector<Value> values(call.arguments().begin(), call.arguments().end());
  for (Value& value : values) {
    RefuseMissing(call.run(), value);
    if (value.is_nil()) value = Value::String(kNoValue);
  }
  Buffer plain(call.run().budget());
  Print(values, call.run(), plain);
  Buffer escaped(call.run().budget());
  for (std::string_view rest = plain.text(); !rest.empty();) escaped.Add(kEscape(TakeRune(rest)));
  return call.run().MakeString(std::move(escaped));
}

constexpr Function kGoFunctions[] = {
    {"and", 1, Function::kMany, nullptr, false},
    {"or", 1, Function::kMany, nullptr, true},
    {"not", 1, 1, [](const Call& call) { return Value::Bool(!call[0].truth()); }},
    {"eq", 2, Function::kMany, EqualsAny},
    {"ne", 2, 2, [](const Call& call) { return Value::Bool(!Equal(call, call[0], call[1])); }},
    {"lt", 2, 2, [](const Call& call) { return Value::Bool(Less(call)); }},
    {"le", 2, 2, [](const Call& call) { return Value::Bool(AtMost(call)); }},
    {"gt", 2, 2, [](const Call& call) { return Value::Bool(!AtMost(call)); }},
    {"ge", 2, 2, [](const Call& call) { return Value::Bool(!Less(call)); }},
    {"index", 1, Function::kMany, Index},
    {"slice", 1, 4, Slice},
    {"len", 1, 1, Length},
    {"print", 0, Function::kMany, Printed<Print>},
    {"println", 0, Function::kMany, Printed<Println>},
    {"printf", 1, Function::kMany, Formatted},
    {"html", 0, Function::kMany, Escaped<ForHtml>},
    {"js", 0, Function::kMany, Escaped<ForJavaScript>},
    {"urlquery", 0, Function::kMany, Escaped<ForQuery>},
    // No value is a function.
    {"call", 1, Function::kMany,
     [](const Call& call) -> Value { call.Needs("a function", call[0]); }},
};

}  // namespace

std::span<const Function> GoFunctions() { return kGoFunctions; }

}  // namespace hotconf::go_template
