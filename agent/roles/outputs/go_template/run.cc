#include "agent/roles/outputs/go_template/run.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/core/text.h"
#include "base/document/typing.h"

namespace hotconf::go_template {
namespace {

// What the heap and its owner take for each string or list, beside its content.
constexpr size_t kOverheadBytes = 64;

// Up to this, to look through a mapping is quicker than to sort it.
constexpr size_t kFewMembers = 8;

// Without its members.
Value ShallowValue(const Node& node) {
  if (node.is_null()) return {};
  if (!node.is_scalar()) {
    return {.kind = node.is_map() ? Value::Kind::kMap : Value::Kind::kList,
            .size = node.children.size()};
  }
  const ScalarValue scalar = ValueOf(node);
  Value value = Value::String("");
  if (const auto* truth = std::get_if<bool>(&scalar)) value = Value::Bool(*truth);
  if (const auto* integer = std::get_if<int64_t>(&scalar)) value = Value::Int(*integer);
  if (const auto* real = std::get_if<double>(&scalar)) value = Value::Float(*real);
  value.text = node.text;
  return value;
}

// Adds the nodes from `wanted` up to a child of `node`.
bool FindWayUp(const Node& node, const Node* wanted, std::vector<const Node*>& way) {
  if (&node == wanted) return true;
  for (const Node& child : node.children) {
    if (!FindWayUp(child, wanted, way)) continue;
    way.push_back(&child);
    return true;
  }
  return false;
}

}  // namespace

Run::Run(const Node& tree, Renderer::Confidential confidential, const Limits& limits)
    : tree_(tree), confidential_(std::move(confidential)), budget_(limits) {}

Value Run::Begin(std::string_view mark, const Node* member) {
  mark_ = mark;
  member_ = member;
  reached_.clear();
  distinct_ = 0;
  marked_ = false;
  return member != nullptr ? Reach(ValueAt(*member)) : Root();
}

Value Run::Root() const {
  Value root = ShallowValue(tree_);
  root.node = &tree_;
  return root;
}

Value Run::Mark() {
  marked_ = true;
  return Value::String(mark_);
}

std::optional<Value> Run::Key() {
  if (member_ == nullptr) return std::nullopt;
  return TakeName({}, {member_->name, ValueAt(*member_)});
}

Value Run::ValueAt(const Node& node) const {
  Value value = ShallowValue(node);
  value.node = &node;
  value.confidential = confidential_ && confidential_(node);
  return value;
}

Value Run::Reach(const Value& value) {
  constexpr size_t kRepeatsAllowed = 1 << 17;
  if (value.node != nullptr && value.node != &tree_ && !value.missing) {
    if (reached_.size() > 2 * distinct_ + kRepeatsAllowed) DropRepeats();
    reached_.push_back(value.node);
  }
  if (value.confidential) ++confidences_;
  return value;
}

void Run::DropRepeats() {
  std::ranges::sort(reached_);
  reached_.erase(std::unique(reached_.begin(), reached_.end()), reached_.end());
  distinct_ = reached_.size();
}

std::span<const Member> Run::Members(const Value& container) {
  if (container.node == nullptr) return {container.members, container.size};
  const auto [known, added] = tree_members_.try_emplace(container.node);
  std::vector<Member>& members = known->second;
  if (added) {
    members.reserve(container.size);
    for (const Node& child : container.node->children) {
      members.push_back({child.name, ValueAt(child)});
    }
    if (container.is_map()) std::ranges::sort(members, {}, &Member::name);
  }
  return members;
}

Value Run::Take(const Value& container, const Member& member) {
  budget_.Step();
  Value value = member.value;
  value.confidential |= container.confidential;
  return Reach(value);
}

Value Run::TakeName(const Value& map, const Member& member) {
  Value name = Value::String(member.name);
  name.confidential = Take(map, member).confidential;
  return name;
}

Value Run::Find(const Value& map, const Value& name) {
  budget_.Read((name.text.size() + 4) * std::bit_width(map.size));
  if (map.node != nullptr && map.size <= kFewMembers) {
    if (const Node* child = map.node->Find(name.text)) return Take(map, {"", ValueAt(*child)});
  } else {
    const std::span<const Member> members = Members(map);
    const auto found = std::ranges::lower_bound(members, name.text, {}, &Member::name);
    if (found != members.end() && found->name == name.text) return Take(map, *found);
  }
  return {.confidential = map.confidential || name.confidential,
          .missing = true,
          .text = name.text,
          .node = map.node};
}

Value Run::MakeString(std::string text) {
  budget_.Make(text.size() + kOverheadBytes);
  return Value::String(strings_.emplace_back(std::move(text)));
}

Value Run::MakeString(Buffer buffer) {
  budget_.Make(kOverheadBytes);
  std::string& text = strings_.emplace_back(std::move(buffer).Take());
  text.shrink_to_fit();
  return Value::String(text);
}

void Run::Append(std::vector<Member>& members, const Value& value, std::string_view name) {
  budget_.Make(2 * sizeof(Member));  // A vector has up to twice what it needs.
  members.push_back({name, value});
}

Value Run::MakeList(std::vector<Member> items) {
  budget_.Make(kOverheadBytes);
  const std::vector<Member>& kept = containers_.emplace_back(std::move(items));
  return {.kind = Value::Kind::kList, .members = kept.data(), .size = kept.size()};
}

Value Run::MakeMap(std::vector<Member> members) {
  std::ranges::reverse(members);
  std::ranges::stable_sort(members, [&](const Member& a, const Member& b) {
    budget_.Read(std::min(a.name.size(), b.name.size()));
    return a.name < b.name;
  });
  const auto same = [](const Member& a, const Member& b) { return a.name == b.name; };
  members.erase(std::unique(members.begin(), members.end(), same), members.end());
  Value map = MakeList(std::move(members));
  map.kind = Value::Kind::kMap;
  return map;
}

Value Run::MakeFrom(const Node& document) {
  Value value = ShallowValue(document);
  if (!value.has_members()) {
    value.text = MakeString(document.text).text;
    return value;
  }
  std::vector<Member> members;
  for (const Node& child : document.children) {
    Append(members, MakeFrom(child), value.is_map() ? MakeString(child.name).text : "");
  }
  return value.is_map() ? MakeMap(std::move(members)) : MakeList(std::move(members));
}

std::string Run::KeyOf(const Value& value) const {
  constexpr size_t kMaxShown = 200;
  if (value.confidential) return "";
  std::vector<const Node*> way;
  FindWayUp(tree_, value.node, way);
  std::vector<std::string> names;
  for (const Node* parent = &tree_; !way.empty(); way.pop_back()) {
    const Node* node = way.back();
    names.push_back(parent->is_map() ? node->name : std::to_string(node - parent->children.data()));
    parent = node;
  }
  if (value.missing) names.emplace_back(value.text.substr(0, kMaxShown));
  return Printable(Join(names, "."));
}

}  // namespace hotconf::go_template
