#include "config/restart_gate.h"

#include <algorithm>

#include "base/core/text.h"
#include "base/document/document.h"
#include "base/document/scalars.h"
#include "config/diff.h"
#include "config/own_keys.h"

namespace hotconf {
namespace {

const Node* FollowPointerStep(const Node& from, std::string_view escaped) {
  std::string step;
  for (size_t i = 0; i < escaped.size(); ++i) {
    const bool escape = escaped[i] == '~' && i + 1 < escaped.size();
    step += !escape ? escaped[i] : (escaped[++i] == '1' ? '/' : '~');
  }
  if (!from.is_list()) return from.Find(step);
  const Result<int32_t> index = ParseInt32(step);
  return index.ok() && *index >= 0 && *index < std::ssize(from.children) ? &from.children[*index]
                                                                         : nullptr;
}

// Layout, quotes and the order of members do not count.
bool SameData(const Node* a, const Node* b) {
  if (a == nullptr || b == nullptr) return a == b;
  if (a->kind != b->kind || a->text != b->text || a->children.size() != b->children.size()) {
    return false;
  }
  for (size_t i = 0; i < a->children.size(); ++i) {
    const Node& child = a->children[i];
    const bool in_place = a->is_list() || child.name == b->children[i].name;
    if (!SameData(&child, in_place ? &b->children[i] : b->Find(child.name))) return false;
  }
  return true;
}

std::vector<Node> DocumentsOf(const Value* value, const Limits& limits) {
  if (value == nullptr) return {};
  Result<std::vector<Node>> documents = ParseDocuments(value->text(), limits);
  return documents.ok() ? *std::move(documents) : std::vector<Node>();
}

const Node* AtPointer(const std::vector<Node>& documents, size_t index, std::string_view pointer) {
  const Node* at = index < documents.size() ? &documents[index] : nullptr;
  for (const std::string_view step : Split(pointer.substr(1), '/')) {
    if (at != nullptr) at = FollowPointerStep(*at, step);
  }
  return at;
}

bool DiffersAtAnyPointer(const KeyRule& rule, const Change& change, const Limits& limits) {
  const std::vector<Node> before = DocumentsOf(change.before.get(), limits);
  const std::vector<Node> after = DocumentsOf(change.after.get(), limits);
  for (size_t i = 0; i < std::max(before.size(), after.size()); ++i) {
    for (const std::string& pointer : rule.restart_only) {
      if (!SameData(AtPointer(before, i, pointer), AtPointer(after, i, pointer))) return true;
    }
  }
  return false;
}

// 1Ki and 1024 are written differently even in canonical form.
bool SameMeaning(const Change& change) {
  if (!change.before || !change.after) return false;
  const Value::Parsed& parsed = change.before->parsed;
  return change.before->hash == change.after->hash ||
         (!std::holds_alternative<std::monostate>(parsed) && parsed == change.after->parsed);
}

bool IsControlled(const ValuePtr& value) {
  return value && (!value->entry || value->entry->control);
}

const KeyRule* GateRule(const Schema& schema, const Change& change) {
  const KeyRule* own = OwnKeyRule(change.key);
  const bool obeyed = IsControlled(change.before) || IsControlled(change.after);
  return own != nullptr && obeyed && !schema.keys.contains(change.key) ? own
                                                                       : schema.Find(change.key);
}

bool NeedsRestart(const KeyRule& rule, const Change& change, const Limits& limits) {
  if (SameMeaning(change)) return false;
  // The switch goes one way: only a restart turns hot refresh on again.
  if (change.key == kHotRefreshKey && IsControlled(change.before) &&
      change.before->text() == "false") {
    return true;
  }
  return !rule.reloadable ||
         (!rule.restart_only.empty() && DiffersAtAnyPointer(rule, change, limits));
}

}  // namespace

Hold HoldOf(const Change& change, const std::vector<Hold>& earlier, WallTime now) {
  const auto same = std::ranges::find(earlier, change.key, &Hold::key);
  const bool goes_on = same != earlier.end() && SameValue(same->wanted.get(), change.after.get());
  return {change.key, change.before, change.after, goes_on ? same->since : now};
}

void HoldRestartOnlyChanges(const Schema& schema, const Limits& limits, const Snapshot& running,
                            WallTime now, Snapshot& draft) {
  std::multimap<size_t, Hold> in_schema_order;
  std::vector<Change> held;
  for (const Change& change : Changes(running.values, draft.values)) {
    const KeyRule* rule = GateRule(schema, change);
    if (rule == nullptr || !NeedsRestart(*rule, change, limits)) continue;
    in_schema_order.emplace(rule->order, HoldOf(change, running.holds, now));
    held.push_back(change);
  }
  Undo(held, draft.values);
  for (auto& [order, hold] : in_schema_order) draft.holds.push_back(std::move(hold));
}

}  // namespace hotconf
