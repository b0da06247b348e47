// Edits a document in place, so that what is not edited keeps its order and its spelling. Pure.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/json_fwd.h"
#include "base/document/document.h"

namespace hotconf::inject {

using Path = std::span<const std::string_view>;

// The null node if any step is missing.
const Node& At(const Node& node, Path path);
inline const Node& At(const Node& node, std::initializer_list<std::string_view> path) {
  return At(node, Path(path));
}

// The member at `path`, which is made where need be. Each step must be a mapping, or null.
Node& Make(Node& node, Path path);
inline Node& Make(Node& node, std::initializer_list<std::string_view> path) {
  return Make(node, Path(path));
}
// The same for a list, giving its items.
std::vector<Node>& MakeList(Node& map, std::string_view key);

// A member that was there keeps its place.
void SetNode(Node& map, std::string_view key, Node value);
void Set(Node& map, std::string_view key, const Json& value);
void Erase(Node& map, std::string_view key);
// If it is a list or a mapping with nothing in it.
void EraseIfEmpty(Node& map, std::string_view key);

// As kubectl and Helm read it.
Json AsKubernetesReads(const Node& node);

}  // namespace hotconf::inject
