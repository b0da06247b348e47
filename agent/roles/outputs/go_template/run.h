#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "agent/roles/outputs/go_template/budget.h"
#include "agent/roles/outputs/go_template/template.h"
#include "agent/roles/outputs/go_template/value.h"

namespace hotconf::go_template {

// The values of a Renderer: the only way to those of the tree, so that it knows what a file depends
// on, and the owner of those that functions make. Throws Fault at a limit.
class Run {
 public:
  Run(const Node& tree, Renderer::Confidential confidential, const Limits& limits);

  // Starts a file, and returns its dot.
  Value Begin(std::string_view mark, const Node* member);
  std::vector<const Node*> TakeReached() { return std::move(reached_); }
  bool marked() const { return marked_; }
  // Grows with each confidential value that is taken.
  size_t confidences() const { return confidences_; }

  Budget& budget() { return budget_; }
  Value Root() const;
  Value Mark();
  // The name of the member that the file is for.
  std::optional<Value> Key();

  // Of a list or a mapping. Their values must go through Take().
  std::span<const Member> Members(const Value& container);
  Value Take(const Value& container, const Member& member);
  // A member's name, which is as confidential as the member.
  Value TakeName(const Value& map, const Member& member);
  // A nil that is `missing` if there is none.
  Value Find(const Value& map, const Value& name);

  Value MakeString(std::string text);
  Value MakeString(Buffer buffer);
  // Pays for it, and adds it to what MakeList() or MakeMap() is to be given.
  void Append(std::vector<Member>& members, const Value& value, std::string_view name = "");
  Value MakeList(std::vector<Member> items);
  // Of members with one name, the last counts.
  Value MakeMap(std::vector<Member> members);
  Value MakeFrom(const Node& document);

  // The key of the tree that a value has, or a missing one would have. Empty if it has none, or if
  // that may not be shown.
  std::string KeyOf(const Value& value) const;

 private:
  Value ValueAt(const Node& node) const;
  Value Reach(const Value& value);
  void DropRepeats();

  const Node& tree_;
  Renderer::Confidential confidential_;
  Budget budget_;
  std::unordered_map<const Node*, std::vector<Member>> tree_members_;
  std::deque<std::string> strings_;
  std::deque<std::vector<Member>> containers_;
  size_t confidences_ = 0;

  // Of the file in hand.
  std::string_view mark_;
  const Node* member_ = nullptr;
  std::vector<const Node*> reached_;
  size_t distinct_ = 0;  // That many at its start have no repeats.
  bool marked_ = false;
};

}  // namespace hotconf::go_template
