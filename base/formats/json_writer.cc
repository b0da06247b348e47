// One member or item on each line.
#include "base/core/json.h"
#include "base/document/typing.h"
#include "base/formats/writers.h"

namespace hotconf {
namespace {

std::string JsonScalar(const Node& scalar, const std::string& key, Errors& errors) {
  if (const std::optional<std::string> literal = NumberOrBoolean(scalar, Typing::kStated)) {
    // A JSON file is also given to readers of YAML.
    return scalar.type == Node::Type::kFloat ? WithPoint(*literal) : *literal;
  }
  if (std::holds_alternative<double>(ValueOf(scalar))) {
    errors.push_back({.message = "is infinite or not a number, which JSON cannot hold; put it in "
                                 "quotes to make it a string",
                      .key = key});
  }
  return DumpJson(scalar.text);
}

void AppendJsonValue(const Node& node, const std::string& key, const std::string& line_break,
                     std::string& out, Errors& errors) {
  if (node.is_null() || node.is_scalar()) {
    out += node.is_null() ? "null" : JsonScalar(node, key, errors);
    return;
  }
  const std::string inner_break = line_break + "  ";
  out += node.is_map() ? '{' : '[';
  for (const Node& child : node.children) {
    out += inner_break;
    if (node.is_map()) out += DumpJson(child.name) + ": ";
    AppendJsonValue(child, KeyOf(child, node, key), inner_break, out, errors);
    out += &child == &node.children.back() ? line_break : ",";
  }
  out += node.is_map() ? '}' : ']';
}

}  // namespace

std::string WriteJsonFile(const Node& root, Errors& errors) {
  std::string json;
  AppendJsonValue(root, "", "\n", json, errors);
  return json + "\n";
}

}  // namespace hotconf
