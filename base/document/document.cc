#include "base/document/document.h"

#include <algorithm>

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/document_builder.h"
#include "base/document/typing.h"

namespace hotconf {
namespace {

bool IsText(std::string_view bytes) {
  return IsUtf8(bytes) && bytes.find('\0') == std::string_view::npos;
}

int FirstBinaryLine(std::string_view bytes) {
  for (int line = 1;; ++line) {
    const size_t end = bytes.find('\n');
    if (end == std::string_view::npos || !IsText(bytes.substr(0, end))) return line;
    bytes.remove_prefix(end + 1);
  }
}

void AppendJson(const Node& node, Typing typing, std::string& out) {
  if (node.is_null()) {
    out += "null";
  } else if (node.is_scalar()) {
    const std::optional<std::string> literal = NumberOrBoolean(node, typing);
    out += literal ? *literal : DumpJson(node.text);
  } else {
    out += node.is_map() ? '{' : '[';
    for (const Node& child : node.children) {
      if (&child != node.children.data()) out += ',';
      if (node.is_map()) out += DumpJson(child.name) + ':';
      AppendJson(child, typing, out);
    }
    out += node.is_map() ? '}' : ']';
  }
}

}  // namespace

const Node* Node::Find(std::string_view key) const {
  if (!is_map()) return nullptr;
  const auto found = std::ranges::find(children, key, &Node::name);
  return found == children.end() ? nullptr : &*found;
}

Result<std::vector<Node>> ParseDocuments(std::string_view text, const Limits& limits,
                                         Syntax syntax) {
  if (text.size() > std::max(limits.entry_bytes, limits.unpacked_bytes)) {
    return OverLimit("has more bytes", "entryBytes", limits.entry_bytes);
  }
  text = WithoutBom(text);
  if (!IsText(text)) {
    return Error{.message = "is not UTF-8 text; save it as UTF-8", .line = FirstBinaryLine(text)};
  }
  // Also for YAML: yaml-cpp refuses JSON's surrogate pairs, and holds all its tokens at once.
  if (DocumentBuilder builder(limits); BuildFromJson(text, builder)) {
    return std::move(builder).Finish();
  }
  if (syntax == Syntax::kJson) return ParseJson(text, static_cast<int>(limits.depth)).error();
  DocumentBuilder builder(limits);
  BuildFromYaml(text, builder);
  return std::move(builder).Finish();
}

Result<Node> ParseDocument(std::string_view text, const Limits& limits) {
  Result<std::vector<Node>> documents = ParseDocuments(text, limits);
  if (!documents.ok()) return documents.error();
  if (documents->empty()) return Node{};
  if (documents->size() > 1) {
    return Error{.message = "a second YAML document starts here, but only one is expected",
                 .line = (*documents)[1].line};
  }
  return std::move(documents->front());
}

Json ToJson(const Node& node, Typing typing) { return Json::parse(ToJsonText(node, typing)); }

std::string ToJsonText(const Node& node, Typing typing) {
  std::string text;
  AppendJson(node, typing, text);
  return text;
}

Node NodeFromJson(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_string()) {
    return {.kind = Node::Kind::kScalar, .quoted = true, .text = json.get<std::string>()};
  }
  if (json.is_primitive()) return {.kind = Node::Kind::kScalar, .text = DumpJson(json)};
  Node node{.kind = json.is_object() ? Node::Kind::kMap : Node::Kind::kList};
  for (auto child = json.begin(); child != json.end(); ++child) {
    node.children.push_back(NodeFromJson(*child));
    if (node.is_map()) node.children.back().name = child.key();
  }
  return node;
}

}  // namespace hotconf
