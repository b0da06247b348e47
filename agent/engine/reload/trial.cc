#include "agent/engine/reload/trial.h"

#include <algorithm>

#include "config/own_keys.h"

namespace hotconf {
namespace {

void JudgeTrial(const Trial& trial, const Snapshot* running, TrialResult& result) {
  if (trial.pinned) {
    result.verdict = JudgePinned(trial.rules, trial.pinned, result.supplies, running);
    result.errors = result.verdict.errors;
    return;
  }
  result.verdict = Judge(trial.rules, result.supplies, running);
  result.errors = result.verdict.errors;
  if (result.errors.empty() || !trial.fall_back) return;
  Verdict last_good = Judge(trial.rules, result.supplies, running, Content::kLastGood);
  if (last_good.ok()) {
    result.verdict = std::move(last_good);
    return;
  }
  for (const Supply& supply : result.supplies) {
    if (!supply.last_good || !LacksSecrets(*supply.last_good)) continue;
    const auto at_fault = [&last_good](const ParsedObject& parsed) {
      return std::ranges::count(last_good.errors, parsed.object->id.ToString(), &Error::source) > 0;
    };
    if (std::ranges::none_of(supply.parsed, at_fault)) continue;
    result.errors.push_back(
        Error{"without persistSecrets, the saved state lacks its secrets"}.In(supply.spec->name()));
  }
}

// The saved values, with each unsaved secret that has not changed put back.
std::vector<ValuePtr> ValuesBeforeRestart(const Trial& trial, const Snapshot& now) {
  std::vector<ValuePtr> values = trial.saved->values;
  for (ValuePtr& value : values) {
    if (!IsUnsaved(*value)) continue;
    const ValuePtr fresh = FindValue(now.values, value->key);
    if (fresh && StandInHash(*fresh, trial.hash_key) == value->hash) value = fresh;
  }
  return values;
}

// What the other program is still running with, although hotconf has restarted. hotconf's own keys
// took effect by that restart, and a secret that was not saved cannot be held.
Snapshot StillRunning(const Trial& trial, const Snapshot& wanted) {
  Snapshot running{.values = trial.saved->values};
  std::vector<Change> released;
  for (const Change& change : Changes(wanted.values, running.values)) {
    if (IsOwnKey(change.key) || (change.after && IsUnsaved(*change.after))) {
      released.push_back(change);
    }
  }
  Undo(released, running.values);
  for (const auto& [key, since] : trial.saved->held_since) {
    running.holds.push_back({.key = key, .wanted = FindValue(wanted.values, key), .since = since});
  }
  return running;
}

std::vector<std::string> SecretsReadAfresh(const Trial& trial) {
  std::vector<std::string> keys;
  for (const ValuePtr& value : trial.saved->values) {
    const bool held = trial.holds_survive && trial.saved->held_since.contains(value->key);
    if (IsUnsaved(*value) && (held || trial.pinned)) keys.push_back(value->key);
  }
  return keys;
}

// A short pattern can take long to compile, and a role may do anything with its entries.
bool MayBeSlow(const Rules& rules) {
  const auto is_patterns = [](const KeyRule& rule) { return rule.type == ValueType::kRegexList; };
  const auto& keys = rules.schema.keys;
  return !std::ranges::all_of(rules.compilers, &Compiler::quick) ||
         std::ranges::any_of(keys, [&](const auto& named) { return is_patterns(named.second); }) ||
         std::ranges::any_of(rules.schema.patterns, is_patterns);
}

// What a trial sorts and frees, although it may have been rejected or overridden.
size_t EarlierEntries(const Supply& supply) {
  size_t count = 0;
  for (const ParsedObject& parsed : supply.parsed) count += 1 + parsed.layer->entries.size();
  if (supply.last_good) {
    for (const LayerPtr& layer : *supply.last_good) count += 1 + layer->entries.size();
  }
  return count;
}

// Counts texts until they are too many or too long, or one is a gzip or may have a YAML anchor.
class SlightTexts {
 public:
  bool Admit(std::string_view key, std::string_view text) {
    constexpr size_t kBytesForEach = 32;
    bytes_ += kBytesForEach + key.size() + text.size();
    return bytes_ <= 8 * kKiB && !text.starts_with("\x1f\x8b") && text.find('&') == text.npos;
  }

  bool Admit(const SourceObject& object, const LayerOptions& options) {
    const auto entry = [this](const RawEntry& raw) { return Admit(raw.key, *raw.bytes); };
    const auto annotation = [this](const auto& named) { return Admit(named.first, named.second); };
    return object.errors.empty() &&
           Admit(object.id.name, object.document ? std::string_view(*object.document) : "") &&
           std::ranges::all_of(object.entries, entry) &&
           (options.key_template.empty() || std::ranges::all_of(object.annotations, annotation));
  }

 private:
  size_t bytes_ = 0;
};

}  // namespace

bool IsSlight(const Trial& trial) {
  if (trial.pinned || trial.saved || MayBeSlow(*trial.rules)) return false;
  SlightTexts before;
  for (const ValuePtr& value : trial.running->values) {
    if (!before.Admit(value->key, value->text())) return false;
  }
  SlightTexts after;
  return std::ranges::all_of(trial.supplies, [&after](const Supply& supply) {
    constexpr size_t kMaxEarlierEntries = 512;
    return supply.objects && EarlierEntries(supply) <= kMaxEarlierEntries &&
           std::ranges::all_of(*supply.objects, [&](const ObjectPtr& object) {
             return after.Admit(*object, supply.spec->layer);
           });
  });
}

TrialResult RunTrial(Trial trial) {
  TrialResult result{.supplies = std::move(trial.supplies)};
  for (Supply& supply : result.supplies) {
    for (Origin& origin : Parse(trial.rules, supply)) {
      result.changed_objects.push_back(std::move(origin));
    }
  }
  const bool first = trial.running->generation == 0;
  JudgeTrial(trial, first || trial.release ? nullptr : trial.running.get(), result);
  if (result.verdict.ok() && trial.saved && trial.holds_survive) {
    const Snapshot running = StillRunning(trial, *result.verdict.snapshot);
    JudgeTrial(trial, &running, result);
  }
  if (!result.verdict.ok()) return result;

  Snapshot& next = *result.verdict.snapshot;
  if (trial.saved) {
    result.changes = Changes(ValuesBeforeRestart(trial, next), next.values);
    result.new_generation = !result.changes.empty();
    result.read_afresh = SecretsReadAfresh(trial);
  } else if (first) {
    result.new_generation = true;
  } else {
    result.changes = Changes(trial.running->values, next.values);
    result.new_generation = !result.changes.empty() ||
                            !Changes(trial.running->control_values, next.control_values).empty();
  }
  next.generation = (trial.saved ? trial.saved->generation : trial.running->generation) +
                    (result.new_generation ? 1 : 0);
  return result;
}

}  // namespace hotconf
