// The files of Go templates, and the values that went into each. Pure.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "agent/roles/outputs/role/settings.h"
#include "config/tree.h"

namespace hotconf::outputs {

struct GoFile {
  std::string name;
  ValuePtr named_by;  // With `each`: the value that its name is from.
  std::string text;
  std::string redacted;  // The same lines, without what was made from confidential values;
  std::string withheld;  // and what that leaves out. Both are empty if there is none.
  std::vector<ValuePtr> used;
  bool marked = false;
};

class GoFiles {
 public:
  // Adds the faults of the tree of `values` to `errors`.
  GoFiles(const std::vector<ValuePtr>& values, const Limits& limits, Errors& errors);
  GoFiles(const GoFiles&) = delete;

  // One, or with `each`, one for each member. After a fault, which it adds to `errors`, none.
  std::vector<GoFile> Render(const RenderedFile& file, std::string_view mark, Errors& errors) const;
  // What `each` names; null if it is not there.
  const Node* Subject(const RenderedFile& file) const;
  // The value that `node` is in. Of a mapping that only keys make: the most open value below it,
  // which is enough to show that it exists.
  const ValuePtr& ValueFor(const Node& node) const { return places_.at(&node).value; }
  // Whether the names of a mapping's members are part of a secret's content, and not keys.
  bool HasSecretNames(const Node& mapping) const;

 private:
  struct Place {
    const Node* parent = nullptr;
    ValuePtr value;
  };

  const ValuePtr& Survey(const Node& node, const Node* parent, ValuePtr within);
  Result<std::vector<const Node*>> Members(const RenderedFile& file) const;
  Result<std::string> NameFor(const RenderedFile& file, const Node& member) const;
  std::vector<ValuePtr> ValuesFor(const std::vector<const Node*>& reached) const;

  const Limits& limits_;
  Errors faults_;  // With any, the tree is not whole, and nothing is rendered.
  const Tree tree_;
  std::unordered_map<const Node*, Place> places_;
};

}  // namespace hotconf::outputs
