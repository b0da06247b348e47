#include "config/tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/core/text.h"
#include "base/document/typing.h"
#include "config/fault.h"
#include "config/value_type.h"

namespace hotconf {
namespace {

// The schema reads by Go's grammar. Where a writer would read the spelling otherwise, it goes.
template <typename T>
std::optional<Node> TypedNode(const Value& value, Node::Type type) {
  const T* parsed = std::get_if<T>(&value.parsed);
  if (parsed == nullptr) return std::nullopt;
  const std::string& written = *value.written();
  const bool alike = ValueOf(type, written) == ScalarValue(*parsed);
  return Node{.kind = Node::Kind::kScalar, .type = type, .text = alike ? written : value.text()};
}

struct Placed {
  std::vector<std::string_view> path;
  const ValuePtr* value;

  const Value& operator*() const { return **value; }
};

// Such a value says that there is nothing here, so it gives way to whatever is.
bool GivesWay(const Value& value) {
  return value.form.kind() == Form::Kind::kNull || value.form.is_empty_mapping();
}

}  // namespace

Result<Node> NodeOf(const Value& value, const Limits& limits) {
  if (auto flag = TypedNode<bool>(value, Node::Type::kBoolean)) return *std::move(flag);
  if (auto whole = TypedNode<int64_t>(value, Node::Type::kInteger)) return *std::move(whole);
  if (auto real = TypedNode<double>(value, Node::Type::kFloat)) return *std::move(real);
  const std::optional<Format> format = FormatOfType(value.type);
  if (!format || value.form.is_json()) return NodeOf(*value.written(), value.form, limits);
  Result<std::vector<Node>> documents = ReadDocuments(*format, value.text(), limits);
  if (!documents.ok()) return documents.error();
  if (documents->size() == 1) return std::move(documents->front());
  if (documents->empty()) {
    return Node{.kind = format == Format::kToml ? Node::Kind::kMap : Node::Kind::kNull};
  }
  return Node{.kind = Node::Kind::kList, .children = *std::move(documents)};
}

class Tree::Builder {
 public:
  Builder(Tree& tree, const Limits& limits, Errors& errors, const Hides& hides)
      : tree_(tree), limits_(limits), errors_(errors), hides_(hides) {}

  // `members` are sorted by path, and have more than `depth` names, of which those are alike.
  void Fill(Node& mapping, std::span<const Placed> members, size_t depth) {
    std::vector<std::span<const Placed>> groups;
    while (!members.empty()) {
      const auto end = std::ranges::find_if(members, [&](const Placed& member) {
        return member.path[depth] != members.front().path[depth];
      });
      groups.emplace_back(members.begin(), end);
      members = {end, members.end()};
    }
    mapping.children.reserve(groups.size());  // So that none moves.
    for (const std::span<const Placed> group : groups) AddMember(mapping, group, depth + 1);
  }

 private:
  void AddMember(Node& mapping, std::span<const Placed> group, size_t depth) {
    const auto deeper =
        std::ranges::find_if(group, [depth](const Placed& p) { return p.path.size() > depth; });
    const std::span<const Placed> here(group.begin(), deeper);
    const std::span<const Placed> below(deeper, group.end());
    const auto solid = [](const Placed& placed) { return !GivesWay(*placed); };
    const auto own = std::ranges::find_if(here, solid);
    const std::string_view name = group.front().path[depth - 1];

    if (own == here.end() && !below.empty()) {
      Node& member =
          mapping.children.emplace_back(Node{.kind = Node::Kind::kMap, .name = std::string(name)});
      return Fill(member, below, depth);
    }
    if (const auto other = std::ranges::find_if(below, solid); other != below.end()) {
      return Refuse(**own, **other);
    }
    AddValue(mapping, name, *(own != here.end() ? *own : here.back()).value);
  }

  void AddValue(Node& mapping, std::string_view name, const ValuePtr& value) {
    Result<Node> node = hides_ && hides_(*value)
                            ? Node{.kind = Node::Kind::kScalar, .text = std::string(kRedacted)}
                            : NodeOf(*value, limits_);
    if (!node.ok()) return ReportInEntry(*value, {node.error()}, errors_);
    node->name = name;
    tree_.values_.emplace(&mapping.children.emplace_back(*std::move(node)), value);
  }

  void Refuse(const Value& above, const Value& below) {
    const std::string message = fmt::format(
        "has no place in the tree, since {} is a value and so cannot also hold {}; rename one, "
        "leave one out with `keys`, or give {} a document's type in the schema",
        Quote(above.key), Quote(below.key), Quote(below.key));
    const Value& blamed = above.entry ? above : below;
    errors_.push_back(blamed.entry ? FaultIn(*blamed.entry, message)
                                   : FaultInSchema(blamed.key, message));
  }

  Tree& tree_;
  const Limits& limits_;
  Errors& errors_;
  const Hides& hides_;
};

Tree Tree::Of(std::span<const ValuePtr> values, const Limits& limits, Errors& errors,
              const Hides& hides) {
  std::vector<Placed> placed;
  placed.reserve(values.size());
  for (const ValuePtr& value : values) {
    std::vector<std::string_view> path = PathOf(value->key, value->form);
    if (path.size() > limits.depth) {
      ReportInEntry(*value, {OverLimit("its key is nested more deeply", "depth", limits.depth)},
                    errors);
    } else {
      placed.push_back({std::move(path), &value});
    }
  }
  std::ranges::stable_sort(placed, {}, &Placed::path);
  Tree tree;
  Builder(tree, limits, errors, hides).Fill(tree.root_, placed, 0);
  return tree;
}

ValuePtr Tree::ValueAt(const Node& node) const {
  const auto found = values_.find(&node);
  return found != values_.end() ? found->second : nullptr;
}

std::vector<ValuePtr> Tree::ValuesIn(const Node& node) const {
  std::vector<ValuePtr> values;
  AddValuesIn(node, values);
  return values;
}

void Tree::AddValuesIn(const Node& node, std::vector<ValuePtr>& values) const {
  if (ValuePtr value = ValueAt(node)) return values.push_back(std::move(value));
  for (const Node& child : node.children) AddValuesIn(child, values);
}

}  // namespace hotconf
