#include "config/output_holds.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "config/diff.h"
#include "config/restart_gate.h"
#include "config/verdict.h"

namespace hotconf {
namespace {

void SetValue(std::vector<ValuePtr>& values, const std::string& key, const ValuePtr& value) {
  const auto at = std::ranges::lower_bound(values, key, {}, &Value::key);
  const bool there = at != values.end() && (*at)->key == key;
  if (there && value) *at = value;
  if (there && !value) values.erase(at);
  if (!there && value) values.insert(at, value);
}

bool IsHeldFor(const OutputHolds& outputs, const std::string& output, const std::string& key) {
  return std::ranges::binary_search(outputs.holds.at(output), key, {}, &Hold::key);
}

// The value that every user of `key` has gone back to, as after a release that was undone.
const OutputValue* GoneBackTo(const Snapshot& snapshot, const OutputHolds& outputs,
                              const std::string& key) {
  const OutputValue* shared = nullptr;
  for (const std::string& output : outputs.users.at(key)) {
    const auto own = std::ranges::find_if(snapshot.output_values, [&](const OutputValue& one) {
      return one.output == output && one.key == key;
    });
    if (own == snapshot.output_values.end() || !IsHeldFor(outputs, output, key) ||
        (own->value && own->value->unsaved) ||
        (shared != nullptr && !SameValue(shared->value.get(), own->value.get()))) {
      return nullptr;
    }
    shared = &*own;
  }
  return shared;
}

}  // namespace

OutputView ViewOf(const Snapshot& draft, const std::string& output) {
  OutputView view{.running = AllValues(draft)};
  std::map<std::string, Hold> by_key;
  for (const Hold& hold : draft.holds) by_key.emplace(hold.key, hold);
  for (const OutputValue& own : draft.output_values) {
    if (own.output != output) continue;
    const Hold unheld{own.key, nullptr, FindValue(draft.values, own.key), own.since};
    by_key.emplace(own.key, unheld).first->second.running = own.value;
  }
  for (const OutputValue& others : draft.output_values) {
    const ValuePtr value = FindValue(draft.values, others.key);
    by_key.emplace(others.key, Hold{others.key, value, value});
  }
  if (by_key.empty()) return view;
  std::vector<ValuePtr> running = view.running;
  std::vector<ValuePtr> wanted = running;
  for (const auto& [key, hold] : by_key) {
    const bool held = NeedsRestart(*draft.rules, {key, hold.running, hold.wanted});
    // A secret that was not saved cannot be written again, though the program still has it.
    const bool at_hand = !hold.running || !hold.running->entry || hold.running->entry->bytes;
    SetValue(running, key, held && at_hand ? hold.running : hold.wanted);
    SetValue(wanted, key, hold.wanted);
    view.keys.push_back(key);
    if (held) view.holds.push_back(hold);
  }
  view.running = std::move(running);
  view.wanted = std::move(wanted);
  return view;
}

Snapshot AfterTaking(const Snapshot& running, const std::vector<OutputValue>& values) {
  std::vector<ValuePtr> in_force = running.values;
  std::map<std::string, std::map<std::string, OutputValue>> by_key;  // And by output.
  for (const OutputValue& own : running.output_values) by_key[own.key][own.output] = own;
  for (const OutputValue& taken : values) {
    if (taken.output.empty()) {
      by_key.erase(taken.key);
      SetValue(in_force, taken.key, taken.value);
    } else {
      by_key[taken.key][taken.output] = taken;
    }
  }
  Snapshot after = running;
  after.values = std::move(in_force);
  after.output_values.clear();
  for (const auto& [key, by_output] : by_key) {
    for (const auto& [output, own] : by_output) after.output_values.push_back(own);
  }
  return after;
}

std::vector<OutputValue> EndedHolds(const Snapshot& snapshot, bool unused) {
  const auto* outputs = snapshot.Get<OutputHolds>();
  std::vector<OutputValue> ended;
  for (const Hold& hold : snapshot.holds) {
    const bool used = outputs != nullptr && outputs->users.contains(hold.key);
    if (used ? HoldersOf(snapshot, hold.key).empty() : unused)
      ended.push_back({"", hold.key, hold.wanted});
  }
  if (outputs == nullptr || snapshot.output_values.empty()) return ended;
  for (const auto& [key, users] : outputs->users) {
    if (const OutputValue* shared = GoneBackTo(snapshot, *outputs, key)) {
      ended.push_back({"", key, shared->value});
    }
  }
  return ended;
}

void TidyOutputValues(Snapshot& snapshot) {
  const auto* outputs = snapshot.Get<OutputHolds>();
  if (snapshot.output_values.empty()) return;
  const HoldsByKey holds(snapshot.holds);
  std::vector<OutputValue> kept;
  for (OutputValue own : snapshot.output_values) {
    if (outputs == nullptr || !outputs->users.contains(own.key) ||
        std::ranges::count(outputs->users.at(own.key), own.output) == 0) {
      continue;
    }
    if (!IsHeldFor(*outputs, own.output, own.key)) {
      const Hold* hold = holds.Find(own.key);
      own.value = hold != nullptr ? hold->wanted : FindValue(snapshot.values, own.key);
      own.since = WallNow();
    }
    // The key may have become secret since.
    const Value* now = snapshot.Find(own.key);
    if (now != nullptr && now->secret) own.value = AsSecret(own.value);
    if (!SameValue(own.value.get(), now)) kept.push_back(std::move(own));
  }
  snapshot.output_values = std::move(kept);
}

std::vector<Hold> AllHolds(const Snapshot& snapshot) {
  std::vector<Hold> all = snapshot.holds;
  const auto* outputs = snapshot.Get<OutputHolds>();
  if (outputs == nullptr || snapshot.output_values.empty()) return all;
  std::set<std::string_view> listed;
  for (const Hold& hold : snapshot.holds) listed.insert(hold.key);
  for (const auto& [output, holds] : outputs->holds) {
    for (const Hold& hold : holds) {
      if (listed.insert(hold.key).second) all.push_back(hold);
    }
  }
  return all;
}

std::vector<std::string> HoldersOf(const Snapshot& snapshot, const std::string& key) {
  const auto* outputs = snapshot.Get<OutputHolds>();
  if (outputs == nullptr || !outputs->users.contains(key)) return {};
  std::vector<std::string> holders = outputs->users.at(key);
  std::erase_if(holders,
                [&](const std::string& output) { return !IsHeldFor(*outputs, output, key); });
  return holders;
}

}  // namespace hotconf
