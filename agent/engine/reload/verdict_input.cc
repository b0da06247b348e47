#include "agent/engine/reload/verdict_input.h"

#include <algorithm>
#include <array>

#include "agent/engine/reload/effect.h"
#include "agent/engine/reload/secrecy.h"
#include "base/core/host.h"
#include "config/fault.h"
#include "config/output_holds.h"
#include "config/own_keys.h"

namespace hotconf {
namespace {

void JudgeInput(const VerdictInput& input, const Snapshot* running, VerdictOutput& result) {
  std::optional<Snapshot> marked;
  if (running != nullptr && input.secrecy) {
    running = &marked.emplace(WithSecretsMarked(*running, input.secrecy));
  }
  if (input.pinned) {
    result.verdict = JudgePinned(input.rules, input.pinned, result.contents, running);
    result.errors = result.verdict.errors;
    return;
  }
  result.verdict = Judge(input.rules, result.contents, running);
  result.errors = result.verdict.errors;
  const auto has_earlier = [](const SourceContent& content) {
    return content.last_good.has_value();
  };
  if (result.errors.empty() || std::ranges::none_of(result.contents, has_earlier)) return;
  // An issued secret ends, so its successor does not wait for another source to be mended.
  if ((input.fall_back || input.follow_issued) &&
      std::ranges::any_of(result.contents, &SourceContent::newly_issued)) {
    Verdict renewed = Judge(input.rules, result.contents, running, Edition::kLastGoodOrIssued);
    if (renewed.ok()) {
      result.verdict = std::move(renewed);
      return;
    }
  }
  if (!input.fall_back) return;
  Verdict last_good = Judge(input.rules, result.contents, running, Edition::kLastGood);
  if (last_good.ok()) {
    result.verdict = std::move(last_good);
    return;
  }
  for (const SourceContent& content : result.contents) {
    if (!content.last_good || !LacksSecrets(*content.last_good)) continue;
    const auto at_fault = [&last_good](const ParsedObject& parsed) {
      return std::ranges::any_of(last_good.errors, [&parsed](const Error& error) {
        return IsFaultOf(error, *parsed.layer->origin);
      });
    };
    if (std::ranges::none_of(content.parsed, at_fault)) continue;
    result.errors.push_back(Error{"without persistSecrets, the saved state lacks its secrets"}.In(
        content.spec->name()));
  }
}

// The saved values, with each that was not saved whole and has not changed put back.
Values ValuesBeforeRestart(const VerdictInput& input, const Snapshot& now) {
  std::vector<ValuePtr> values = input.saved->values;
  for (ValuePtr& value : values) {
    if (!IsUnsaved(*value) && input.saved->has_forms) continue;
    const ValuePtr fresh = FindValue(now.values, value->key);
    if (!fresh) continue;
    if (IsUnsaved(*value) ? StandInHash(*fresh, input.hash_key) == value->hash
                          : fresh->hash == value->hash && fresh->type == value->type &&
                                fresh->secret == value->secret) {
      value = fresh;
    }
  }
  if (input.saved->has_forms) return values;
  return AllValues({.values = std::move(values), .empty_mappings = now.empty_mappings});
}

std::vector<Change> ChangesOfTree(const Snapshot& before, const Snapshot& after) {
  std::vector<Change> changes = Changes(before.values, after.values);
  const std::vector<Change> more = Changes(before.empty_mappings, after.empty_mappings);
  std::ranges::inplace_merge(changes, changes.insert(changes.end(), more.begin(), more.end()), {},
                             &Change::key);
  return changes;
}

bool AnyChangeOfMeaning(const std::vector<Change>& changes) {
  return !std::ranges::all_of(changes, &Change::only_respells);
}

// Another spelling makes a generation only where it reaches a program, and so may need undoing.
bool IsNewGeneration(const std::vector<Change>& changes, const Snapshot& before,
                     const Snapshot& after) {
  if (AnyChangeOfMeaning(changes) ||
      AnyChangeOfMeaning(Changes(before.control_values, after.control_values))) {
    return true;
  }
  const auto* earlier = before.Get<OutputHolds>();
  const auto* outputs = after.Get<OutputHolds>();
  return !changes.empty() && outputs != nullptr &&
         (earlier == nullptr || earlier->digests != outputs->digests);
}

// What the other program is still running with, although hotconf has restarted. hotconf's own keys
// took effect by that restart, and a secret that was not saved cannot be held.
Snapshot StillRunning(const VerdictInput& input, const Snapshot& wanted) {
  Snapshot running{.values = input.saved->values.Filtered(
                       [](const ValuePtr& value) { return !value->form.is_empty_mapping(); }),
                   .output_values = input.saved->output_values};
  const auto fresh_if_same = [&](const ValuePtr& value) {
    const ValuePtr fresh =
        value && IsUnsaved(*value) ? FindValue(wanted.values, value->key) : nullptr;
    return fresh && StandInHash(*fresh, input.hash_key) == value->hash ? fresh : value;
  };
  for (OutputValue& own : running.output_values) own.value = fresh_if_same(own.value);
  // An output is still seen to wait for its restart, though it cannot keep the earlier secret.
  const auto* outputs = wanted.Get<OutputHolds>();
  for (const ValuePtr& value : outputs != nullptr ? running.values : Values()) {
    if (!IsUnsaved(*fresh_if_same(value))) continue;
    for (const auto& [output, holds] : outputs->holds) {
      const auto is_its = [&, &name = output](const OutputValue& own) {
        return own.output == name && own.key == value->key;
      };
      if (std::ranges::none_of(running.output_values, is_its))
        running.output_values.push_back({output, value->key, value});
    }
  }
  std::vector<Change> released;
  for (const Change& change : Changes(wanted.values, running.values)) {
    if (IsOwnKey(change.key) || (change.after && IsUnsaved(*change.after))) {
      released.push_back(change);
    }
  }
  Undo(released, running.values);
  for (const auto& [key, since] : input.saved->held_since) {
    running.holds.push_back({.key = key, .wanted = FindValue(wanted.values, key), .since = since});
  }
  return running;
}

bool HoldsSurvive(const VerdictInput& input, const Snapshot& wanted) {
  if (input.policy != ReleasePolicy::kByOutput) return input.policy == ReleasePolicy::kManual;
  const std::string& then = input.saved->boot_id;
  return wanted.Get<OutputHolds>() != nullptr &&
         (then.empty() || BootId().empty() || then == BootId());
}

// Judges again without the holds that have ended. If that fails, they stay.
void EndHolds(const VerdictInput& input, VerdictOutput& result) {
  const bool unused = input.saved && input.policy == ReleasePolicy::kByOutput;
  const std::vector<OutputValue> ended = EndedHolds(*result.verdict.snapshot, unused);
  if (ended.empty()) return;
  const Snapshot running = AfterTaking(*result.verdict.snapshot, ended);
  VerdictOutput again = result;
  JudgeInput(input, &running, again);
  if (again.verdict.ok()) result = std::move(again);
}

std::vector<std::string> SecretsReadAfresh(const VerdictInput& input, const Snapshot& next) {
  std::vector<std::string> keys;
  for (const ValuePtr& value : input.saved->values) {
    const bool held = HoldsSurvive(input, next) && input.saved->held_since.contains(value->key);
    const bool pinned = input.pinned && !IsIssued(*value);
    if (IsUnsaved(*value) && (held || pinned)) keys.push_back(value->key);
  }
  return keys;
}

bool IsQuickToType(const KeyRule& rule) {
  using enum ValueType;
  constexpr std::array kQuick = {kString,   kBool, kInt32, kInt64, kFloat, kDuration,
                                 kQuantity, kText, kYaml,  kJson,  kToml};
  return std::ranges::count(kQuick, rule.type) > 0;
}

bool AreQuick(const Rules& rules) {
  return std::ranges::all_of(rules.compilers, &Compiler::quick) &&
         std::ranges::all_of(rules.schema.keys,
                             [](const auto& named) { return IsQuickToType(named.second); }) &&
         std::ranges::all_of(rules.schema.patterns, IsQuickToType);
}

// Text of only these is not compressed and has no YAML anchor, so it is as large as it looks.
bool IsPlainCharacter(unsigned char c) {
  return (c >= ' ' && c <= '~' && c != '&' && c != '`') || c == '\t' || c == '\r' || c == '\n';
}

// What a verdict sorts and frees, although it may have been rejected or overridden.
size_t EarlierEntries(const SourceContent& content) {
  size_t count = 0;
  for (const ParsedObject& parsed : content.parsed) count += 1 + parsed.layer->entries.size();
  if (content.last_good) {
    for (const LayerPtr& layer : *content.last_good) count += 1 + layer->entries.size();
  }
  return count;
}

// Counts texts until they are too many or too long, or one is not plain.
class SlightTexts {
 public:
  bool Admit(std::string_view key, std::string_view text) {
    constexpr size_t kBytesForEach = 32;
    bytes_ += kBytesForEach + key.size() + text.size();
    return bytes_ <= 8 * kKiB && std::ranges::all_of(text, IsPlainCharacter);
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

bool IsSlight(const VerdictInput& input) {
  const auto is_paced = [](const SourceContent& content) { return content.pace.has_value(); };
  if (std::ranges::any_of(input.contents, is_paced)) return false;
  if (input.pinned || input.saved || !AreQuick(*input.rules)) return false;
  SlightTexts before;
  for (const ValuePtr& value : input.running->values) {
    if (!before.Admit(value->key, value->text())) return false;
  }
  SlightTexts after;
  return std::ranges::all_of(input.contents, [&after](const SourceContent& content) {
    constexpr size_t kMaxEarlierEntries = 512;
    return content.objects && EarlierEntries(content) <= kMaxEarlierEntries &&
           std::ranges::all_of(*content.objects, [&](const ObjectPtr& object) {
             return after.Admit(*object, content.spec->layer);
           });
  });
}

VerdictOutput ReachVerdict(VerdictInput input) {
  VerdictOutput result{.contents = std::move(input.contents)};
  for (SourceContent& content : result.contents) {
    if (content.pace && content.pace->layers && !input.pinned)
      content.last_good = content.pace->layers;
    for (Origin& origin : Parse(input.rules, content)) {
      result.changed_objects.push_back(std::move(origin));
    }
  }
  const bool first = input.running->generation == 0;
  const SnapshotPtr basis =
      input.released.empty()
          ? input.running
          : std::make_shared<Snapshot>(AfterTaking(*input.running, input.released));
  if (input.pinned) {
    input.pinned = WithNewestIssued(input.pinned, result.contents,
                                    input.saved ? input.saved->values : input.running->values);
  } else {
    WeighEffects(input.rules, result.contents, first ? nullptr : basis.get());
  }
  JudgeInput(input, first || input.release ? nullptr : basis.get(), result);
  if (result.verdict.ok() && input.saved && HoldsSurvive(input, *result.verdict.snapshot)) {
    const Snapshot running = StillRunning(input, *result.verdict.snapshot);
    JudgeInput(input, &running, result);
  }
  if (!result.verdict.ok()) return result;

  EndHolds(input, result);
  Snapshot& next = *result.verdict.snapshot;
  TidyOutputValues(next);
  if (input.saved) {
    result.changes = Changes(ValuesBeforeRestart(input, next), AllValues(next));
    result.new_generation = next.Get<OutputHolds>() != nullptr ? !result.changes.empty()
                                                               : AnyChangeOfMeaning(result.changes);
    result.read_afresh = SecretsReadAfresh(input, next);
  } else if (first) {
    result.new_generation = true;
  } else {
    result.changes = ChangesOfTree(*input.running, next);
    result.new_generation = IsNewGeneration(result.changes, *input.running, next);
  }
  // No number may stand for two contents, though what it first stood for has been lost.
  const uint64_t last = input.saved ? input.saved->generation : input.running->generation;
  result.skipped = std::max(input.unsaved_generation, last) - last;
  result.new_generation = result.new_generation || result.skipped > 0;
  next.generation = last + result.skipped + (result.new_generation ? 1 : 0);
  return result;
}

}  // namespace hotconf
