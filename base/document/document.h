// A document as a tree that remembers its lines, its types and its author's spelling, and the
// readers of YAML and JSON. Aliases and merge keys are expanded. Pure.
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
  // What a scalar's format says it is. Only TOML has dates and times; elsewhere they are strings.
  enum class Type : unsigned char { kString, kBoolean, kInteger, kFloat, kDateTime };

  Kind kind = Kind::kNull;
  Type type = Type::kString;  // base/document/typing.h gives the value.
  bool quoted = false;        // A scalar in quotes or a block: a string, whatever it looks like.
  bool tagged = false;        // It had a YAML tag that hotconf does not know. See Syntax.
  int line = 0;               // From 1. For a member of a mapping, its key's line. 0 where unknown.
  std::string name;           // Its key, if it is a member of a mapping.
  std::string text;  // A string's content, and any other scalar as written: `0x1F`, `True`.
  std::vector<Node> children;  // Items or members, in the order written.

  bool is_null() const { return kind == Kind::kNull; }
  bool is_scalar() const { return kind == Kind::kScalar; }
  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }
  // Null unless this is a mapping with that member. Takes linear time.
  const Node* Find(std::string_view key) const;
};

enum class Syntax {
  // YAML 1.2, or JSON values one after another. A repeated key or an unknown tag is an error.
  kYaml,
  // Read as YAML, {"a":1 "b":2} would pass, with other values than were meant.
  kJson,
  // YAML that is only passed on to another program, which may know its tags.
  kForeignYaml,
  // As kYaml, for a stream of which only a part is wanted: repeated keys and unknown tags are
  // kept, and that part must be given to CheckUnambiguous().
  kMixedYaml,
};

// The documents of a text, leaving out empty ones. Errors have a line where known, and never quote
// a value.
Result<std::vector<Node>> ParseDocuments(std::string_view text, const Limits& limits = {},
                                         Syntax syntax = Syntax::kYaml);
// The same for a text that may hold only one. An empty text gives a null node.
Result<Node> ParseDocument(std::string_view text, const Limits& limits = {});
// Refuses a repeated key or an unknown tag at or below `node`.
Result<void> CheckUnambiguous(const Node& node);

// Which scalars are numbers or booleans in JSON. The rest are strings, as are infinity and NaN.
enum class Typing {
  kNone,
  kStated,  // Those whose `type` says so.
  // The same, but not digits with a leading zero, which YAML 1.1 and 1.2 read differently.
  kPortable,
  kYaml11,  // As kubectl, kubeadm and the kubelet read them: `no` is false and `0755` is 493.
  kYaml12,  // As kustomize does: the same, but `yes`, `no`, `on` and `off` are strings.
};

Json ToJson(const Node& node, Typing typing = Typing::kPortable);
// The same as compact text, keeping the order of members. kStated and kPortable keep the digits of
// numbers too.
std::string ToJsonText(const Node& node, Typing typing = Typing::kPortable);
// For an object from the API server, so that one Reader serves both. Lines are 0.
Node NodeFromJson(const Json& json);

}  // namespace hotconf
