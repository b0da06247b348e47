// Block style with every string in quotes, which readers of versions 1.1 and 1.2 take alike.
#include <re2/re2.h>

#include <cmath>

#include "base/document/typing.h"
#include "base/document/yaml.h"
#include "base/formats/writers.h"

namespace hotconf {
namespace {

// It had no quotes, some reader takes it for a number, a time or a boolean, and it can do without.
bool KeepsItsSpelling(const Node& scalar) {
  static const RE2 kNumberLike(R"([-+]?\.?\d(?:[\w.:+-]*[\w.])?)");
  return !scalar.quoted && CoreType(scalar.text) == scalar.type &&
         (RE2::FullMatch(scalar.text, kNumberLike) || NumberOrBoolean(scalar, Typing::kYaml11));
}

std::string YamlScalar(const Node& scalar, YamlSpelling spelling) {
  if (spelling == YamlSpelling::kAsWritten && KeepsItsSpelling(scalar)) return scalar.text;
  const ScalarValue value = ValueOf(scalar);
  if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isfinite(*real)) {
    return std::isnan(*real) ? ".nan" : *real < 0 ? "-.inf" : ".inf";
  }
  const std::optional<std::string> literal = NumberOrBoolean(scalar, Typing::kStated);
  if (!literal) return YamlString(scalar.text);
  if (scalar.type == Node::Type::kFloat) return WithPoint(*literal);
  const bool read_alike = CoreType(scalar.text) == scalar.type &&
                          (scalar.type == Node::Type::kBoolean || scalar.text.starts_with("0x"));
  return read_alike ? scalar.text : *literal;
}

// `line_break` ends with the indentation of every line but the first.
void AppendYamlValue(const Node& node, YamlSpelling spelling, const std::string& line_break,
                     std::string& out) {
  if (node.children.empty()) {
    out += node.is_scalar() ? YamlScalar(node, spelling) : node.is_null() ? "~" : ToJsonText(node);
    return;
  }
  const std::string inner_break = line_break + "  ";
  for (const Node& child : node.children) {
    if (&child != node.children.data()) out += line_break;
    out += node.is_list() ? "- "
                          : YamlKey(YamlString(child.name), !child.children.empty(), line_break);
    AppendYamlValue(child, spelling, inner_break, out);
  }
}

}  // namespace

std::string WriteYamlFile(const Node& root, YamlSpelling spelling) {
  std::string yaml;
  AppendYamlValue(root, spelling, "\n", yaml);
  return yaml + "\n";
}

}  // namespace hotconf
