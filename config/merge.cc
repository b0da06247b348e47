#include "config/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <span>

#include "base/core/hash.h"
#include "base/core/text.h"
#include "config/fault.h"
#include "config/merge_patch.h"
#include "config/own_keys.h"
#include "config/slips.h"

namespace hotconf {
namespace {

// The entries for one key, highest priority first.
using Contenders = std::span<const EntryPtr>;

std::string EntryName(const Entry& entry) {
  return fmt::format("{} in {}", entry.stored_key.empty() ? entry.key : entry.stored_key,
                     entry.origin->object.ToString());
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
    if (running != nullptr) draft_.values.reserve(running->values.size());
    for (const auto& [key, rule] : rules_.schema.keys) known_keys_.push_back(key);
    for (const Compiler& compiler : rules_.compilers) {
      for (const std::string& key : compiler.keys) {
        role_entries_.try_emplace(Skeleton(key), key, &compiler);
      }
    }
  }

  void AddSupplied(Contenders contenders) {
    const Entry& winner = *contenders.front();
    WarnOfCollisions(contenders);
    if (!rules_.schema.keys.contains(winner.key) && !IsObeyed(winner.key)) {
      unnamed_.push_back(&winner);
    }
    draft_.values.push_back(MakeValue(winner.key, contenders));
    if (winner.control || !IsObeyed(winner.key)) return;

    const auto obeyed = std::ranges::find_if(contenders, &Entry::control);
    const auto rule = rules_.schema.keys.find(winner.key);
    if (obeyed != contenders.end() || (rule != rules_.schema.keys.end() && rule->second.fallback)) {
      draft_.control_values.push_back(MakeValue(winner.key, {obeyed, contenders.end()}));
    }
  }

  void AddEmptyMapping(const EntryPtr& entry) {
    if (draft_.Find(entry->key) != nullptr) return;
    std::vector<ValuePtr>& mappings = draft_.empty_mappings;
    if (!mappings.empty() && mappings.back()->key == entry->key) return;
    mappings.push_back(std::make_shared<const Value>(Value{.key = entry->key,
                                                           .bytes = entry->bytes,
                                                           .hash = entry->hash,
                                                           .entry = entry,
                                                           .form = entry->form}));
  }

  Snapshot Finish() && {
    for (const Entry* entry : unnamed_) CheckUnnamed(*entry);
    std::vector<ValuePtr> defaults;
    for (const auto& [key, rule] : rules_.schema.keys) {
      if (draft_.Find(key) != nullptr) continue;
      if (rule.fallback) defaults.push_back(MakeValue(key, {}));
      if (rule.required) {
        findings_.errors.push_back(FaultInSchema(key, "is required, but no source supplies it"));
      }
    }
    std::vector<ValuePtr>& values = draft_.values;
    const auto added = values.insert(values.end(), defaults.begin(), defaults.end());
    std::inplace_merge(values.begin(), added, values.end(),
                       [](const ValuePtr& a, const ValuePtr& b) { return a->key < b->key; });
    return std::move(draft_);
  }

 private:
  bool IsObeyed(std::string_view key) const {
    return IsOwnKey(key) || std::ranges::any_of(rules_.compilers, [key](const Compiler& compiler) {
             return std::ranges::find(compiler.keys, key) != compiler.keys.end();
           });
  }

  const KeyRule& RuleFor(std::string_view key, const Entry* entry) const {
    const KeyRule* own = entry != nullptr && entry->control ? OwnKeyRule(key) : nullptr;
    if (own != nullptr && !rules_.schema.keys.contains(key)) return *own;
    const KeyRule* rule = rules_.schema.Find(key);
    return rule != nullptr ? *rule : FreeText();
  }

  // From the first contender, or from the schema's default if there is none.
  ValuePtr MakeValue(const std::string& key, Contenders contenders) {
    const EntryPtr entry = contenders.empty() ? nullptr : contenders.front();
    const Contenders overridden = contenders.subspan(entry ? 1 : 0);
    ValuePtr before = earlier_ != nullptr ? FindValue(earlier_->values, key) : nullptr;
    if (before && before->entry == entry && std::ranges::equal(before->overridden, overridden)) {
      return before;
    }
    const KeyRule& rule = RuleFor(key, entry.get());
    Value value{.key = key,
                .type = rule.type,
                .bytes = entry ? entry->bytes : rule.fallback,
                .hash = entry ? entry->hash : Sha256(*rule.fallback),
                .secret = rule.secret || (entry && entry->secret),
                .entry = entry,
                .overridden = {overridden.begin(), overridden.end()}};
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
      if (*typed->canonical != *value.bytes) value.hash = Sha256(*typed->canonical);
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
      const Entry& winner = *contenders[i - 1];
      if (winner.origin->source != contenders[i]->origin->source) continue;
      if (RuleFor(winner.key, &winner).merge) return;
      findings_.warnings.push_back(
          FaultIn(winner, fmt::format("{} replaces {}; rename one of them", EntryName(winner),
                                      EntryName(*contenders[i]))));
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
      const bool suggest = !known_keys_.empty() && reports.size() < kMaxSuggestions;
      reports.push_back(FaultIn(
          entry, suggest ? fmt::format("unknown key; the nearest one in the schema is \"{}\"",
                                       Nearest(entry.key, known_keys_))
                         : "unknown key; add it to the schema"));
    }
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
  std::vector<std::string_view> known_keys_;
  std::map<std::string, std::pair<std::string_view, const Compiler*>>
      role_entries_;                   // By Skeleton().
  std::vector<const Entry*> unnamed_;  // In force, and not among the schema's `keys`.
  Snapshot draft_;
};

}  // namespace

Snapshot MergeLayers(const RulesPtr& rules, const std::vector<LayerPtr>& layers,
                     const Snapshot* running, Findings& findings) {
  std::vector<EntryPtr> entries;
  std::vector<EntryPtr> empty_mappings;
  for (const LayerPtr& layer : layers) {
    if (!layer) continue;
    std::ranges::partition_copy(
        layer->entries, std::back_inserter(empty_mappings), std::back_inserter(entries),
        [](const EntryPtr& entry) { return entry->form.is_empty_mapping(); });
  }
  for (std::vector<EntryPtr>* list : {&entries, &empty_mappings}) {
    std::ranges::reverse(*list);
    std::ranges::stable_sort(*list, {}, &Entry::key);
  }

  Merger merger(rules, running, findings);
  for (auto first = entries.begin(); first != entries.end();) {
    const auto last = std::find_if(
        first, entries.end(), [&](const EntryPtr& next) { return next->key != (*first)->key; });
    merger.AddSupplied({first, last});
    first = last;
  }
  for (const EntryPtr& entry : empty_mappings) merger.AddEmptyMapping(entry);
  return std::move(merger).Finish();
}

}  // namespace hotconf
