#include "config/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "base/core/hash.h"
#include "base/core/text.h"
#include "config/entry_order.h"
#include "config/fault.h"
#include "config/merge_patch.h"
#include "config/own_keys.h"
#include "config/slips.h"

namespace hotconf {
namespace {

// The entries for one key, highest priority first.
using Contenders = std::span<const EntryOrder::Item>;

const EntryPtr& EntryOf(const EntryOrder::Item& item) { return *item.entry; }

std::string EntryName(const Entry& entry) {
  return fmt::format("{} in {}", entry.stored_key(), entry.origin->object.ToString());
}

// Equal for names that differ only by letter case, a plural, a dash, or .yml for .yaml.
std::string Skeleton(std::string_view name) {
  std::string skeleton = ToLower(name);
  std::erase_if(skeleton, [](char c) { return c == 'a' || c == 's' || c == '-' || c == '_'; });
  return skeleton;
}

const KeyRule& FreeText() {
  static const KeyRule kFreeText;
  return kFreeText;
}

class Merger {
 public:
  Merger(const RulesPtr& rules, const Snapshot* running, Findings& findings)
      : rules_(*rules),
        earlier_(running != nullptr && running->rules == rules ? running : nullptr),
        findings_(findings) {
    draft_.rules = rules;
    if (running != nullptr) supplied_.reserve(running->values.size());
    if (earlier_ != nullptr) unpassed_ = earlier_->values.items();
  }

  // Whether such a slip is a fault depends on what the other layers have.
  void LookForMisspeltRoleEntries() {
    for (const Compiler& compiler : rules_.compilers) {
      for (const std::string& key : compiler.keys) {
        role_entries_.try_emplace(Skeleton(key), key, &compiler);
      }
    }
  }

  void Add(const EntryOrder& order) {
    for (Contenders rest = order.items(); !rest.empty();) {
      const EntryPtr& first = EntryOf(rest.front());
      const auto end = std::find_if(rest.begin() + 1, rest.end(), [&first](const auto& next) {
        return EntryOf(next)->key != first->key;
      });
      const auto mappings = std::find_if(rest.begin(), end, [](const auto& item) {
        return EntryOf(item)->form.is_empty_mapping();
      });
      if (mappings == rest.begin()) {
        AddEmptyMapping(first);
      } else {
        AddSupplied({rest.begin(), mappings});
      }
      rest = {end, rest.end()};
    }
  }

  Snapshot Finish() && {
    draft_.values = std::move(supplied_);
    for (const Entry* entry : unnamed_) CheckUnnamed(*entry);
    std::vector<ValuePtr> defaults;
    for (const auto& [key, rule] : rules_.schema.keys) {
      if ((!rule.fallback && !rule.required) || draft_.Find(key) != nullptr) continue;
      if (rule.fallback) defaults.push_back(MakeValue(key, {}, Earlier(key)));
      if (rule.required) {
        findings_.errors.push_back(FaultInSchema(key, "is required, but no source supplies it"));
      }
    }
    if (defaults.empty()) return std::move(draft_);
    std::vector<ValuePtr> all;
    std::ranges::merge(draft_.values, defaults, std::back_inserter(all), {}, &Value::key,
                       &Value::key);
    draft_.values = std::move(all);
    return std::move(draft_);
  }

 private:
  // In the order of their keys.
  void AddSupplied(Contenders contenders) {
    const Entry& winner = *EntryOf(contenders.front());
    WarnOfCollisions(contenders);
    supplied_.push_back(MakeValue(winner.key, contenders, PassTo(winner)));
    if (supplied_.back()->unremarkable) return;
    if (!rules_.schema.keys.contains(winner.key) && !IsObeyed(winner.key)) {
      unnamed_.push_back(&winner);
    }
    if (winner.control || !IsObeyed(winner.key)) return;

    const auto obeyed =
        std::ranges::find_if(contenders, [](const auto& item) { return EntryOf(item)->control; });
    const auto rule = rules_.schema.keys.find(winner.key);
    if (obeyed != contenders.end() || (rule != rules_.schema.keys.end() && rule->second.fallback)) {
      draft_.control_values.push_back(
          MakeValue(winner.key, {obeyed, contenders.end()}, Earlier(winner.key)));
    }
  }

  void AddEmptyMapping(const EntryPtr& entry) {
    draft_.empty_mappings.push_back(std::make_shared<const Value>(Value{.key = entry->key,
                                                                        .bytes = entry->bytes,
                                                                        .hash = entry->hash,
                                                                        .entry = entry,
                                                                        .form = entry->form}));
  }

  bool IsObeyed(std::string_view key) const {
    return IsOwnKey(key) || std::ranges::any_of(rules_.compilers, [key](const Compiler& compiler) {
             return std::ranges::find(compiler.keys, key) != compiler.keys.end();
           });
  }

  bool IsUnremarkable(const std::string& key) const {
    const Schema& schema = rules_.schema;
    if (IsObeyed(key)) return false;
    if (schema.keys.contains(key)) return true;
    return (schema.unknown_keys == Schema::UnknownKeys::kAllow || schema.Find(key) != nullptr) &&
           schema.like_keys.Of(key).empty() &&
           (role_entries_.empty() || !role_entries_.contains(Skeleton(key)));
  }

  const KeyRule& RuleFor(std::string_view key, const Entry* entry) const {
    const KeyRule* own = entry != nullptr && entry->control ? OwnKeyRule(key) : nullptr;
    if (own != nullptr && !rules_.schema.keys.contains(key)) return *own;
    const KeyRule* rule = rules_.schema.Find(key);
    return rule != nullptr ? *rule : FreeText();
  }

  ValuePtr Earlier(std::string_view key) const {
    return earlier_ != nullptr ? FindValue(earlier_->values, key) : nullptr;
  }

  // Earlier(winner.key) without a search, for keys that come in order.
  ValuePtr PassTo(const Entry& winner) {
    for (; !unpassed_.empty(); unpassed_ = unpassed_.subspan(1)) {
      const ValuePtr& next = unpassed_.front();
      const int order = next->entry.get() == &winner ? 0 : next->key.compare(winner.key);
      if (order > 0) break;
      if (order == 0) return std::exchange(unpassed_, unpassed_.subspan(1)).front();
    }
    return nullptr;
  }

  // From the first contender, or from the schema's default if there is none. `before` may be null.
  ValuePtr MakeValue(const std::string& key, Contenders contenders, ValuePtr before) {
    static const EntryPtr kNone;
    const EntryPtr& entry = contenders.empty() ? kNone : EntryOf(contenders.front());
    const Contenders overridden = contenders.subspan(entry ? 1 : 0);
    if (before && before->entry == entry &&
        std::ranges::equal(before->overridden, overridden, {}, {}, EntryOf)) {
      return before;
    }
    const KeyRule& rule = RuleFor(key, entry.get());
    // A value that is held, or was saved, may be older than these rules.
    const bool same_rules = before && rule.reloadable && rule.restart_only.empty();
    Value value{.key = key,
                .type = rule.type,
                .secret = rule.secret || (entry && entry->secret),
                .unremarkable = same_rules ? before->unremarkable : IsUnremarkable(key),
                .bytes = entry ? entry->bytes : rule.fallback,
                .hash = entry ? entry->hash : Hash::Of(*rule.fallback),
                .entry = entry};
    std::ranges::transform(overridden, std::back_inserter(value.overridden), EntryOf);
    const Form& given = entry ? entry->form : rule.fallback_form;
    value.form = FormInForce(value, given, /*typed=*/&rule != &FreeText());
    if (rule.merge && !overridden.empty() && !Merge(value)) {
      return std::make_shared<const Value>(std::move(value));
    }
    const bool checked_before = IsDocument(rule.type) && SameValue(before.get(), &value);
    if (!checked_before) Type(rule, given, value);
    return std::make_shared<const Value>(std::move(value));
  }

  // False if one of its entries is at fault.
  bool Merge(Value& value) {
    const bool obeyed = value.entry->control && IsObeyed(value.key);
    for (const EntryPtr& entry : value.overridden) {
      if (obeyed && !entry->control) continue;
      value.patched.push_back(entry);
      value.secret = value.secret || entry->secret;
    }
    const size_t known = findings_.errors.size();
    if (!value.patched.empty()) MergePatches(value, rules_.limits, findings_.errors);
    return findings_.errors.size() == known;
  }

  void Type(const KeyRule& rule, const Form& given, Value& value) {
    Result<TypedText> typed = rule.Parse(value.bytes, rules_.limits, given);
    if (typed.ok()) {
      if (*typed->canonical != *value.bytes) value.hash = Hash::Of(*typed->canonical);
      value.bytes = std::move(typed->canonical);
      value.parsed = std::move(typed->parsed);
      value.spelling = std::move(typed->spelling);
    } else if (IsDocument(rule.type)) {
      ReportInEntry(value, {typed.error()}, findings_.errors);
    } else {
      const std::string shown = value.secret ? "the value" : Quote(Trim(value.text()));
      findings_.errors.push_back(FaultIn(value, shown + " is " + typed.error().message));
    }
  }

  // One source overriding another is what layers are for. Within a source, it is likely a mistake.
  void WarnOfCollisions(Contenders contenders) {
    for (size_t i = 1; i < contenders.size(); ++i) {
      const Entry& winner = *EntryOf(contenders[i - 1]);
      const Entry& loser = *EntryOf(contenders[i]);
      if (winner.origin->source != loser.origin->source) continue;
      if (RuleFor(winner.key, &winner).merge) return;
      findings_.warnings.push_back(FaultIn(
          winner,
          fmt::format("{} replaces {}; rename one of them", EntryName(winner), EntryName(loser))));
    }
  }

  // Requires that the defaults are not yet in the draft.
  void CheckUnnamed(const Entry& entry) {
    using enum Schema::UnknownKeys;
    const auto policy =
        rules_.schema.Find(entry.key) != nullptr ? kAllow : rules_.schema.unknown_keys;
    std::optional<SlipReport> slip = entry.control ? MisspeltRoleEntry(entry) : std::nullopt;
    if (!slip) slip = ReportSlip(rules_.schema, entry, draft_);
    Errors& reports =
        policy == kReject || (slip && slip->certain) ? findings_.errors : findings_.warnings;
    if (slip) {
      reports.push_back(FaultIn(entry, std::move(slip->message)));
    } else if (policy != kAllow) {
      constexpr size_t kMaxSuggestions = 100;  // Each takes a pass over the schema.
      const bool suggest = !rules_.schema.keys.empty() && reports.size() < kMaxSuggestions;
      reports.push_back(FaultIn(
          entry, suggest ? fmt::format("unknown key; the nearest one in the schema is \"{}\"",
                                       Nearest(entry.key, KnownKeys()))
                         : "unknown key; add it to the schema"));
    }
  }

  std::vector<std::string_view> KnownKeys() const {
    std::vector<std::string_view> known;
    known.reserve(rules_.schema.keys.size());
    for (const auto& [key, rule] : rules_.schema.keys) known.emplace_back(key);
    return known;
  }

  std::optional<SlipReport> MisspeltRoleEntry(const Entry& entry) const {
    if (role_entries_.empty()) return std::nullopt;
    const auto found = role_entries_.find(Skeleton(entry.key));
    if (found == role_entries_.end()) return std::nullopt;
    const auto& [known, compiler] = found->second;
    return SlipReport{fmt::format("has no effect; the entry that hotconf reads is \"{}\"", known),
                      compiler->is_guard != nullptr && draft_.FindControl(known) == nullptr &&
                          compiler->is_guard(*entry.bytes)};
  }

  const Rules& rules_;
  const Snapshot* earlier_;
  Findings& findings_;
  std::span<const ValuePtr> unpassed_;  // Those of earlier_ that PassTo() has not reached.
  std::map<std::string, std::pair<std::string_view, const Compiler*>>
      role_entries_;  // By Skeleton().
  std::vector<ValuePtr> supplied_;
  std::vector<const Entry*> unnamed_;  // In force, and not among the schema's `keys`.
  Snapshot draft_;
};

}  // namespace

Snapshot MergeLayers(const RulesPtr& rules, const std::vector<LayerPtr>& layers,
                     const Snapshot* running, Findings& findings) {
  auto order = std::make_shared<const EntryOrder>(
      layers, running != nullptr ? running->order.get() : nullptr);
  Merger merger(rules, running, findings);
  merger.LookForMisspeltRoleEntries();
  merger.Add(*order);
  Snapshot draft = std::move(merger).Finish();
  draft.order = std::move(order);
  return draft;
}

Errors FaultsOfItsOwn(const RulesPtr& rules, const LayerPtr& layer) {
  Findings findings;
  Merger merger(rules, nullptr, findings);
  merger.Add(EntryOrder({layer}, nullptr));
  std::move(merger).Finish();
  std::erase_if(findings.errors, [&rules](const Error& error) {
    const KeyRule* rule = rules->schema.Find(error.key);
    return IsFaultOfSchema(error) || (rule != nullptr && rule->merge);  // That may be a patch.
  });
  return findings.errors;
}

}  // namespace hotconf
