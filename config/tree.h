// Values seen as one nested, typed document. Built only for what uses it. Pure.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/document/document.h"
#include "config/snapshot.h"

namespace hotconf {

// One value as the tree has it: typed by the schema or else by its file, in its author's spelling,
// and parsed if it is a document. Several YAML documents are a list. The error's line counts within
// the value, as ReportInEntry() takes it.
Result<Node> NodeOf(const Value& value, const Limits& limits);

// Immutable once made; any thread. Its nodes keep their addresses when it is moved, but for root().
class Tree {
 public:
  using Hides = std::function<bool(const Value&)>;

  // `values` are from AllValues(), or some of them. Adds a fault for each that cannot be placed or
  // parsed, and leaves it out. A value that `hides` picks is kRedacted, whatever its kind.
  static Tree Of(std::span<const ValuePtr> values, const Limits& limits, Errors& errors,
                 const Hides& hides = nullptr);

  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  Tree(Tree&&) = default;
  Tree& operator=(Tree&&) = default;
  ~Tree() = default;

  // A mapping. Members that come from keys are sorted by name; within a value they are as written.
  const Node& root() const { return root_; }
  // The value of which `node` is the whole, and so says who may read all at or below it. Null for a
  // node within a value, and for a mapping that only the keys below it make.
  ValuePtr ValueAt(const Node& node) const;
  // The values at or below `node`.
  std::vector<ValuePtr> ValuesIn(const Node& node) const;

 private:
  class Builder;

  Tree() = default;
  void AddValuesIn(const Node& node, std::vector<ValuePtr>& values) const;

  Node root_{.kind = Node::Kind::kMap};
  std::unordered_map<const Node*, ValuePtr> values_;
};

}  // namespace hotconf
