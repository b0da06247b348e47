#include "agent/cli/inject/manifest_text.h"

#include <re2/re2.h>

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/yaml.h"

namespace hotconf::inject {
namespace {

std::string StringOnOneLine(const std::string& text) {
  std::string yaml = WriteYaml(text);
  yaml.pop_back();
  return yaml;
}

std::string ScalarText(const Node& scalar, const std::string& line_break) {
  static const RE2 kWord(R"([-+]?\.?\w(?:[\w.:+-]*[\w.+-])?)");
  // Printable lines that end in one line feed, where no space could be taken for indentation.
  static const RE2 kLines(R"([!-~](?:[ -~]*[!-~])?\n(?:\n*[ -~]*[!-~]\n)*)");
  const std::string& text = scalar.text;
  if (!scalar.quoted && RE2::FullMatch(text, kWord)) return text;
  if (line_break.ends_with('\n') || !RE2::FullMatch(text, kLines)) return StringOnOneLine(text);
  std::string block = "|";
  for (const std::string_view line : Split(Trim(text), '\n')) {
    block.append(line.empty() ? "\n" : line_break).append(line);
  }
  return block;
}

// `line_break` ends with the indentation of every line but the first.
void AppendNode(const Node& node, const std::string& line_break, std::string& out) {
  if (node.children.empty()) {
    out += node.is_scalar() ? ScalarText(node, line_break) : ToJsonText(node);
    return;
  }
  for (const Node& child : node.children) {
    if (&child != node.children.data()) out += line_break;
    out += node.is_list()
               ? "- "
               : YamlKey(StringOnOneLine(child.name), !child.children.empty(), line_break);
    AppendNode(child, line_break + "  ", out);
  }
}

}  // namespace

std::string ManifestText(const Node& document) {
  std::string yaml;
  AppendNode(document, "\n", yaml);
  return yaml + "\n";
}

}  // namespace hotconf::inject
