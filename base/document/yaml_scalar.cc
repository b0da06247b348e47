#include "base/document/yaml_scalar.h"

#include <yaml-cpp/node/impl.h>
#include <yaml-cpp/node/parse.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "base/core/text.h"
#include "base/document/typing.h"
#include "base/document/yaml_tokens.h"

namespace hotconf {
namespace {

// The name of one of YAML's own tags, as `!!name` gives it, or "".
std::string_view StandardTag(std::string_view tag) {
  constexpr std::string_view kPrefix = "tag:yaml.org,2002:";
  return tag.starts_with(kPrefix) ? tag.substr(kPrefix.size()) : "";
}

// Past its anchor and tag, and any comment between those and the scalar.
std::string_view ScalarSource(std::string_view source) {
  while (source.substr(0, 1).find_first_of("&!# \t\n") == 0) {
    const size_t end = source.find_first_of(source.front() == '#' ? "\n" : " \t\n,]}");
    source.remove_prefix(std::clamp<size_t>(end, 1, source.size()));
  }
  return source;
}

// yaml-cpp drops the line ends that a quoted scalar ends with, so it is given one that goes on.
std::optional<std::string> WithFinalLineEnds(std::string_view source) {
  const std::string_view open = source.substr(0, QuotedYamlLength(source) - 1);
  if (open.find('\n', open.find_last_not_of(" \t\n")) == std::string_view::npos) {
    return std::nullopt;
  }
  std::string text = YAML::Load(std::string(open) + "x" + source.front()).Scalar();
  text.pop_back();
  return text;
}

// yaml-cpp gives a `>+` block too few line ends, so they are counted in its source.
void KeepFinalLineEnds(std::string_view source, std::string& text) {
  const size_t first = text.find_first_not_of(" \n");
  const std::string_view header = source.substr(0, source.find_first_of(" \t\n"));
  if (header.find('+') == std::string_view::npos || first == std::string::npos) return;
  const size_t own_spaces = first - (text.rfind('\n', first) + 1);
  std::optional<size_t> indentation;
  size_t line_ends = 0;
  for (size_t end = source.find('\n'); end != std::string_view::npos; end = source.find('\n')) {
    source.remove_prefix(end + 1);
    ++line_ends;
    const size_t spaces = std::min(source.find_first_not_of(' '), source.size());
    const bool blank = spaces == source.size() || source[spaces] == '\n';
    if (!indentation && !blank) indentation = spaces - own_spaces;
    if (!indentation || (blank && spaces <= *indentation)) continue;
    if (spaces < *indentation) break;
    line_ends = 0;
  }
  text.erase(text.find_last_not_of('\n') + 1).append(std::max<size_t>(line_ends, 1), '\n');
}

// yaml-cpp 0.7 gives the escapes \_ and \N as one byte of Latin-1. All else in `text` is UTF-8.
std::string WithWholeCharacters(std::string_view text) {
  std::string whole;
  while (!text.empty()) {
    const int ones = std::countl_one(static_cast<unsigned char>(text.front()));
    if (ones == 1) whole += '\xc2';
    const std::string_view character = text.substr(0, std::max(ones, 1));
    whole += character;
    text.remove_prefix(character.size());
  }
  return whole;
}

// False if `scalar` cannot be what the standard tag `name` says.
bool ApplyTag(std::string_view name, Node& scalar) {
  const Node::Type plain = CoreType(scalar.text);
  scalar.quoted = name == "str" || name == "binary" || name == "timestamp";
  if (name == "binary") {
    const std::optional<std::string> bytes = Base64Decode(scalar.text);
    if (!bytes || !IsUtf8(*bytes)) return false;
    scalar.text = *bytes;
  } else if (name == "null") {
    const bool fits = scalar.text.empty() || scalar.text == "~" || ToLower(scalar.text) == "null";
    if (fits) scalar = {};
    return fits;
  } else if (name == "bool" || name == "int") {
    scalar.type = plain;
    return plain == (name == "int" ? Node::Type::kInteger : Node::Type::kBoolean);
  } else if (name == "float") {
    scalar.type = Node::Type::kFloat;
    return plain == Node::Type::kFloat || plain == Node::Type::kInteger;
  }
  return scalar.quoted || name == "merge";
}

}  // namespace

Node YamlScalarNode(std::string_view source, std::string_view tag, const std::string& value) {
  Node scalar{.kind = Node::Kind::kScalar, .text = value};
  source = ScalarSource(source);
  const char style = source.empty() || tag == "?" ? '\0' : source.front();
  const bool in_quotes = style == '"' || style == '\'';
  if (in_quotes && (tag == "!" || !value.empty())) {
    if (std::optional<std::string> text = WithFinalLineEnds(source)) scalar.text = *std::move(text);
    if (!IsUtf8(scalar.text)) scalar.text = WithWholeCharacters(scalar.text);
  } else if (style == '>') {
    KeepFinalLineEnds(source, scalar.text);
  }
  if (tag == "?") {
    scalar.type = CoreType(scalar.text);
  } else if (tag == "!") {
    scalar.quoted = true;
    // Otherwise `! important` would lose its first word.
    scalar.tagged = !in_quotes && style != '|' && style != '>';
  } else if (!ApplyTag(StandardTag(tag), scalar)) {
    scalar.tagged = true;
  }
  return scalar;
}

bool IsPlainCollectionTag(Node::Kind kind, std::string_view tag) {
  const std::string_view name = StandardTag(tag);
  if (kind == Node::Kind::kMap) return tag == "?" || name == "map" || name == "set";
  return tag == "?" || name == "seq" || name == "omap" || name == "pairs";
}

}  // namespace hotconf
