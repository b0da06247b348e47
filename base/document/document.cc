#include "base/document/document.h"

#include <algorithm>

#include "base/core/json.h"
#include "base/document/document_builder.h"
#include "base/document/encoding.h"
#include "base/document/typing.h"

namespace hotconf {
namespace {

// `text` must not be JSON.
Error JsonFault(std::string_view text, const Limits& limits) {
  Error error = ParseJson(text, static_cast<int>(limits.depth)).error();
  if (Json::accept(text, /*ignore_comments=*/true)) error.message += ": JSON has no comments";
  return error;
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
  std::string storage;
  const Result<std::string_view> decoded = DecodeText(text, limits, storage);
  if (!decoded.ok()) return decoded.error();
  text = syntax == Syntax::kJson ? *decoded : WithLineFeeds(*decoded, storage);
  // Also for YAML: yaml-cpp refuses JSON's surrogate pairs, and holds all its tokens at once.
  if (DocumentBuilder builder(limits, syntax); BuildFromJson(text, builder)) {
    return std::move(builder).Finish();
  }
  if (syntax == Syntax::kJson) return JsonFault(text, limits);
  DocumentBuilder builder(limits, syntax);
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

Result<void> CheckUnambiguous(const Node& node) {
  if (node.tagged) return UnknownTag(node.line);
  if (std::optional<Error> repeated = RepeatedKey(node)) return *std::move(repeated);
  for (const Node& child : node.children) {
    if (Result<void> checked = CheckUnambiguous(child); !checked.ok()) return checked;
  }
  return {};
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
  if (json.is_primitive()) {
    const std::string text = DumpJson(json);
    return {.kind = Node::Kind::kScalar, .type = CoreType(text), .text = text};
  }
  Node node{.kind = json.is_object() ? Node::Kind::kMap : Node::Kind::kList};
  for (auto child = json.begin(); child != json.end(); ++child) {
    node.children.push_back(NodeFromJson(*child));
    if (node.is_map()) node.children.back().name = child.key();
  }
  return node;
}

}  // namespace hotconf
