#include "agent/cli/inject/nodes.h"

#include <algorithm>
#include <utility>

#include "base/core/json.h"

namespace hotconf::inject {

const Node& At(const Node& node, Path path) {
  static const Node kAbsent;
  if (path.empty()) return node;
  const Node* member = node.Find(path.front());
  return member != nullptr ? At(*member, path.subspan(1)) : kAbsent;
}

Node& Make(Node& node, Path path) {
  if (path.empty()) return node;
  node.kind = Node::Kind::kMap;
  const auto found = std::ranges::find(node.children, path.front(), &Node::name);
  Node& member = found != node.children.end()
                     ? *found
                     : node.children.emplace_back(Node{.name = std::string(path.front())});
  return Make(member, path.subspan(1));
}

std::vector<Node>& MakeList(Node& map, std::string_view key) {
  Node& list = Make(map, {key});
  list.kind = Node::Kind::kList;
  return list.children;
}

void SetNode(Node& map, std::string_view key, Node value) {
  value.name = key;
  Make(map, {key}) = std::move(value);
}

void Set(Node& map, std::string_view key, const Json& value) {
  SetNode(map, key, NodeFromJson(value));
}

void Erase(Node& map, std::string_view key) {
  std::erase_if(map.children, [key](const Node& member) { return member.name == key; });
}

void EraseIfEmpty(Node& map, std::string_view key) {
  const Node& member = At(map, {key});
  if (!member.is_scalar() && member.children.empty()) Erase(map, key);
}

Json AsKubernetesReads(const Node& node) { return ToJson(node, Typing::kYaml11); }

}  // namespace hotconf::inject
