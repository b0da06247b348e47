#include "config/verdict.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/core/hash.h"
#include "config/current_readers.h"
#include "config/diff.h"
#include "config/fault.h"
#include "config/isolation.h"
#include "config/key_claims.h"
#include "config/merge.h"
#include "config/own_keys.h"
#include "config/restart_gate.h"

namespace hotconf {
namespace {

void AppendErrors(const Errors& more, Errors& errors) {
  errors.insert(errors.end(), more.begin(), more.end());
}

const Snapshot::Product* ReusableProduct(const Compiler& compiler, const Snapshot& draft,
                                         const Snapshot* running) {
  if (running == nullptr || running->rules != draft.rules || compiler.keys.empty()) return nullptr;
  const bool unchanged = std::ranges::all_of(compiler.keys, [&](const std::string& key) {
    const Value* before = running->FindControl(key);
    const Value* after = draft.FindControl(key);
    return SameValue(before, after) && (before == after || before->readers() == after->readers());
  });
  const auto made =
      std::ranges::find(running->products, compiler.name, &Snapshot::Product::compiler);
  return unchanged && made != running->products.end() ? &*made : nullptr;
}

void RunCompilers(const Snapshot* running, Snapshot& draft, Findings& findings) {
  std::vector<Snapshot::Product> products;
  for (const Compiler& compiler : draft.rules->compilers) {
    if (const Snapshot::Product* made = ReusableProduct(compiler, draft, running)) {
      products.push_back(*made);
    } else {
      Findings found;
      auto compiled = compiler.compile(draft, draft.rules->limits, found);
      products.push_back({compiler.name, std::move(compiled), std::move(found.warnings)});
      AppendErrors(found.errors, findings.errors);
    }
    AppendErrors(products.back().warnings, findings.warnings);
  }
  products.push_back({.compiler = "hotconf",
                      .compiled = std::make_shared<OwnSettings>(ReadOwnSettings(draft, findings))});
  draft.products = std::move(products);
}

// The schema and a compiler may both find the same entry unparsable, and so may two sources.
void DropRepeats(Errors& errors) {
  std::set<std::string> seen;
  std::erase_if(errors, [&](const Error& error) { return !seen.insert(error.ToString()).second; });
}

std::string DigestOf(const Snapshot& snapshot) {
  Digest digest;
  for (const auto* values : {&snapshot.values.items(), &snapshot.control_values}) {
    digest.Add(std::to_string(values->size()));
    for (const ValuePtr& value : *values) {
      digest.Add(value->key);
      value->secret ? digest.Add("") : digest.Add(value->hash);
    }
  }
  return digest.Finish();
}

void UpdateReadersOfHeld(const std::vector<LayerPtr>& layers, Snapshot& draft) {
  if (draft.holds.empty() && draft.output_values.empty()) return;
  const CurrentReaders readers(layers);
  for (OutputValue& own : draft.output_values) own.value = readers.Update(own.value);
  std::vector<Change> outdated;
  for (Hold& hold : draft.holds) {
    const ValuePtr earlier = std::exchange(hold.running, readers.Update(hold.running));
    if (hold.running != earlier) outdated.push_back({hold.key, hold.running, earlier});
  }
  std::ranges::sort(outdated, {}, &Change::key);
  Undo(outdated, draft.values);
}

Snapshot Evaluate(const RulesPtr& rules, const std::vector<LayerPtr>& layers,
                  const Snapshot* running, WallTime now, Findings& findings) {
  for (const LayerPtr& layer : layers) {
    if (!layer) continue;
    AppendErrors(layer->findings.errors, findings.errors);
    AppendErrors(layer->findings.warnings, findings.warnings);
  }
  const bool entries_lost = !findings.errors.empty();
  Snapshot draft = MergeLayers(rules, layers, running, findings);
  if (running != nullptr) {
    HoldRestartOnlyChanges(rules->schema, rules->limits, *running, now, draft);
    draft.output_values = running->output_values;
  }
  UpdateReadersOfHeld(layers, draft);
  RunCompilers(running, draft, findings);
  // A required key may well be in what could not be read.
  if (entries_lost) std::erase_if(findings.errors, IsFaultOfSchema);
  return draft;
}

}  // namespace

Verdict Decide(const RulesPtr& rules, const std::vector<Candidate>& candidates,
               const Snapshot* running, WallTime now) {
  Verdict verdict;
  std::vector<LayerPtr> proposed;
  proposed.reserve(candidates.size());
  for (const Candidate& candidate : candidates) proposed.push_back(candidate.layer);
  while (true) {
    // Afresh each time, so that no object loses a key to one that turns out to be invalid.
    verdict.used = proposed;
    Errors outbid;
    Errors refused;
    SettleKeyClaims(candidates, verdict.used, outbid, refused);
    Findings findings;
    Snapshot draft = Evaluate(rules, verdict.used, running, now, findings);
    if (SetAsideFaulty(rules, candidates, findings.errors, proposed, verdict)) continue;
    AppendErrors(outbid, verdict.isolated);
    AppendErrors(refused, findings.errors);
    verdict.errors = std::move(findings.errors);
    verdict.warnings = std::move(findings.warnings);
    DropRepeats(verdict.errors);
    DropRepeats(verdict.isolated);
    if (verdict.ok()) {
      draft.digest = DigestOf(draft);
      verdict.snapshot = std::make_shared<Snapshot>(std::move(draft));
    }
    return verdict;
  }
}

}  // namespace hotconf
