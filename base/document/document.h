// YAML and JSON as a tree of text that remembers its lines. Aliases and merge keys are expanded,
// repeated keys refused, and no scalar is given a type: that is for whoever reads it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/core/json_fwd.h"
#include "base/core/result.h"
#include "base/document/limits.h"

namespace hotconf {

struct Node {
  enum class Kind : unsigned char { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  bool quoted = false;  // A scalar in quotes or a block: a string, whatever it looks like.
  int line = 0;         // From 1. For a member of a mapping, its key's line. 0 where unknown.
  std::string name;     // Its key, if it is a member of a mapping.
  std::string text;
  std::vector<Node> children;  // Items or members, in the order written.

  bool is_null() const { return kind == Kind::kNull; }
  bool is_scalar() const { return kind == Kind::kScalar; }
  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }
  // Null unless this is a mapping with that member. Takes linear time.
  const Node* Find(std::string_view key) const;
};

// YAML includes JSON. But read as YAML, {"a":1 "b":2} would pass, with other values than were
// meant.
enum class Syntax { kYaml, kJson };

// The documents of a text, leaving out empty ones. Errors have a line where known.
Result<std::vector<Node>> ParseDocuments(std::string_view text, const Limits& limits = {},
                                         Syntax syntax = Syntax::kYaml);
// The same for a text that may hold only one. An empty text gives a null node.
Result<Node> ParseDocument(std::string_view text, const Limits& limits = {});

// Which scalars without quotes are numbers or booleans. The rest are strings.
enum class Typing {
  kNone,
  kJson,    // Those that JSON would read so.
  kYaml11,  // As kubectl, kubeadm and the kubelet read them: `no` is false and `0755` is 493.
  kYaml12,  // As kustomize does: the same, but `yes`, `no`, `on` and `off` are strings.
};

Json ToJson(const Node& node, Typing typing = Typing::kJson);
// The same as compact text, keeping the order of members and, under kJson, the digits of numbers.
std::string ToJsonText(const Node& node, Typing typing = Typing::kJson);
// For an object from the API server, so that one Reader serves both. Lines are 0.
Node NodeFromJson(const Json& json);

}  // namespace hotconf
