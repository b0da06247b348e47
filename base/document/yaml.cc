#include "base/document/yaml.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/typing.h"

namespace hotconf {
namespace {

constexpr size_t kLongestImplicitKey = 1024;

// Requires one whole UTF-8 character, of three bytes at most.
unsigned CodePoint(std::string_view character) {
  if (character.size() == 1) return character.front();
  unsigned point = character.front() & (character.size() == 2 ? 0x1f : 0x0f);
  for (const char byte : character.substr(1)) point = point << 6 | (byte & 0x3f);
  return point;
}

bool NeedsQuotes(const std::string& text) {
  static const RE2 kHarmless(R"((?:--)?[A-Za-z/](?:[\w./=,:*+-]*[\w./=,*+-])?)");
  return !RE2::FullMatch(text, kHarmless) || EqualsIgnoringCase(text, "null") ||
         NumberOrBoolean({.kind = Node::Kind::kScalar, .text = text}, Typing::kYaml11);
}

std::string YamlText(const std::string& text, YamlQuotes quotes) {
  return quotes == YamlQuotes::kAlways || NeedsQuotes(text) ? YamlString(text) : text;
}

bool IsBlock(const Json& json) { return json.is_structured() && !json.empty(); }

// `line_break` ends with the indentation of every line but the first.
void AppendYaml(const Json& json, YamlQuotes quotes, const std::string& line_break,
                std::string& out) {
  if (!IsBlock(json)) {
    out += json.is_string() ? YamlText(json.get_ref<const std::string&>(), quotes)
           : json.is_null() ? "~"
                            : ScalarLiteral(json);
    return;
  }
  const std::string inner_break = line_break + "  ";
  for (auto child = json.begin(); child != json.end(); ++child) {
    if (child != json.begin()) out += line_break;
    out += json.is_array() ? "- "
                           : YamlKey(YamlText(child.key(), quotes), IsBlock(*child), line_break);
    AppendYaml(*child, quotes, inner_break, out);
  }
}

}  // namespace

std::string WriteYaml(const Json& json, YamlQuotes quotes) {
  std::string yaml;
  AppendYaml(json, quotes, "\n", yaml);
  return yaml + "\n";
}

std::string YamlKey(const std::string& key, bool block, const std::string& line_break) {
  if (key.size() >= kLongestImplicitKey) return fmt::format("? {}{}: ", key, line_break);
  return fmt::format("{}:{}", key, block ? line_break + "  " : " ");
}

// A JSON string is a YAML one, but for the characters that YAML forbids or takes for line breaks.
std::string YamlString(std::string_view text) {
  static const RE2 kRunAndSpecial(
      R"((?s)(.*?)([\x7f-\x9f\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]))");
  const std::string json = DumpJson(text);
  re2::StringPiece rest(json);
  std::string yaml;
  for (std::string run, special; RE2::Consume(&rest, kRunAndSpecial, &run, &special);) {
    yaml += fmt::format("{}\\u{:04x}", run, CodePoint(special));
  }
  return yaml.append(rest.data(), rest.size());
}

std::string ScalarLiteral(const Json& scalar) {
  std::string literal = DumpJson(scalar);
  if (scalar.is_number_float() && literal.find('.') == std::string::npos) {
    literal.insert(literal.find('e'), ".0");
  }
  return literal;
}

}  // namespace hotconf
