#include "config/restart_gate.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "base/core/hash.h"
#include "base/document/document.h"
#include "base/document/pointer.h"
#include "config/diff.h"
#include "config/own_keys.h"
#include "config/verdict.h"

namespace hotconf {
namespace {

// What is at the rule's pointers, by document and pointer. Layout, quotes and the order of members
// do not count.
using RestartOnlyParts = std::map<std::pair<size_t, std::string>, Json>;

RestartOnlyParts PartsOf(const Value* value, const KeyRule& rule, const Limits& limits) {
  if (value == nullptr) return {};
  const Result<std::vector<Node>> documents =
      rule.type == ValueType::kToml ? ReadDocuments(Format::kToml, value->text(), limits)
                                    : ParseDocuments(value->text(), limits, Syntax::kForeignYaml);
  RestartOnlyParts parts;
  for (size_t i = 0; documents.ok() && i < documents->size(); ++i) {
    const Json document = ToJson((*documents)[i], Typing::kNone);
    for (const std::string& pointer : rule.restart_only) {
      const std::optional<Json::json_pointer> path = ParsePointer(pointer);
      if (const Json* part = path ? Resolve(document, *path) : nullptr) parts[{i, pointer}] = *part;
    }
  }
  return parts;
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
  const ValuePtr& either = change.after ? change.after : change.before;
  if (either && either->form.is_empty_mapping()) return nullptr;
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
         (!rule.restart_only.empty() &&
          PartsOf(change.before.get(), rule, limits) != PartsOf(change.after.get(), rule, limits));
}

}  // namespace

bool NeedsRestart(const Rules& rules, const Change& change) {
  const KeyRule* rule = GateRule(rules.schema, change);
  return rule != nullptr && (change.before || change.after) &&
         NeedsRestart(*rule, change, rules.limits);
}

std::optional<std::string> RestartStamp(const Rules& rules, const Value& value) {
  const KeyRule* rule = rules.schema.Find(value.key);
  if (rule == nullptr || value.form.is_empty_mapping()) return std::nullopt;
  if (!rule->reloadable) {
    const auto* quantity = std::get_if<Quantity>(&value.parsed);
    return quantity != nullptr ? Sha256(DumpJson(quantity->ToDouble())) : value.hash.hex();
  }
  if (rule->restart_only.empty()) return std::nullopt;
  const RestartOnlyParts parts = PartsOf(&value, *rule, rules.limits);
  if (parts.empty()) return std::nullopt;
  return Sha256(DumpJson(parts));
}

Hold HoldOf(const Change& change, const HoldsByKey& earlier, WallTime now) {
  const Hold* same = earlier.Find(change.key);
  const bool goes_on =
      same != nullptr && SameCanonicalValue(same->wanted.get(), change.after.get());
  return {change.key, change.before, change.after, goes_on ? same->since : now};
}

void HoldRestartOnlyChanges(const Schema& schema, const Limits& limits, const Snapshot& running,
                            WallTime now, Snapshot& draft) {
  std::map<size_t, std::vector<Hold>> in_schema_order;
  std::vector<Change> held;
  const HoldsByKey earlier(running.holds);
  for (const Change& change : Changes(running.values, draft.values)) {
    const KeyRule* rule = GateRule(schema, change);
    if (rule == nullptr || !NeedsRestart(*rule, change, limits)) continue;
    in_schema_order[rule->order].push_back(HoldOf(change, earlier, now));
    held.push_back(change);
  }
  Undo(held, draft.values);
  for (auto& [order, holds] : in_schema_order) {
    std::ranges::move(holds, std::back_inserter(draft.holds));
  }
}

}  // namespace hotconf
