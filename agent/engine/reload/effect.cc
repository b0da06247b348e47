#include "agent/engine/reload/effect.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/core/hash.h"
#include "config/output_holds.h"

namespace hotconf {
namespace {

// A digest for each output. Nothing if the contents are invalid.
using Files = std::optional<std::map<std::string, std::string>>;

Files FilesOf(const RulesPtr& rules, std::vector<SourceContent> contents, const Snapshot* running) {
  const Verdict verdict = Judge(rules, contents, running);
  if (!verdict.ok()) return std::nullopt;
  const auto* outputs = verdict.snapshot->Get<OutputHolds>();
  return outputs != nullptr ? outputs->digests : Files::value_type();
}

rollout::Effect EffectOf(const Files& before, const Files& after) {
  if (!after) return {.valid = false};
  rollout::Effect effect;
  Digest all;
  for (const auto& [output, digest] : *after) {
    if (!before || !before->contains(output) || before->at(output) != digest)
      effect.outputs.push_back(output);
    all.Add(output).Add(digest);
  }
  effect.files = all.Finish();
  return effect;
}

// Of first content, which has none to be compared with. It shows nothing of other nodes' files if
// a source that is not the same everywhere overrides any of it.
bool IsHidden(const SourceContent& content, const std::vector<SourceContent>& contents) {
  std::set<std::string_view> keys;
  for (const ParsedObject& parsed : content.parsed) {
    for (const EntryPtr& entry : parsed.layer->entries) keys.insert(entry->key);
  }
  const auto overrides = [&keys](const ParsedObject& parsed) {
    return std::ranges::any_of(parsed.layer->entries,
                               [&](const EntryPtr& entry) { return keys.contains(entry->key); });
  };
  return std::any_of(&content + 1, contents.data() + contents.size(),
                     [&](const SourceContent& later) {
                       return (later.spec->when || later.spec->in_cluster() == nullptr) &&
                              std::ranges::any_of(later.parsed, overrides);
                     });
}

bool IsWaiting(const SourceContent& content) {
  return content.pace && content.pace->weighs && content.objects && content.last_good &&
         !content.pace->kept.empty() && content.rollout_digest != content.pace->kept;
}

}  // namespace

void WeighEffects(const RulesPtr& rules, std::vector<SourceContent>& contents,
                  const Snapshot* running) {
  std::vector<size_t> waiting;
  std::vector<size_t> hopeful;
  for (size_t i = 0; i < contents.size(); ++i) {
    contents[i].effect.reset();
    if (contents[i].pace && contents[i].pace->kept.empty() && IsHidden(contents[i], contents))
      contents[i].effect.emplace();
    if (!IsWaiting(contents[i])) continue;
    waiting.push_back(i);
    Pace& pace = contents[i].pace.value();
    if (!pace.if_files_stay || contents[i].deferred()) continue;
    hopeful.push_back(i);
    pace.admitted.clear();
  }
  if (waiting.empty()) return;

  const Files base = FilesOf(rules, contents, running);
  for (const size_t i : waiting) {
    std::vector<SourceContent> other = contents;
    const bool deferred = contents[i].deferred();
    other[i].pace.value().admitted = deferred ? other[i].rollout_digest : "";
    const Files files = FilesOf(rules, std::move(other), running);
    contents[i].effect = deferred ? EffectOf(base, files) : EffectOf(files, base);
  }

  // What is invalid is admitted too, so that it is rejected. Together they may yet change files.
  std::erase_if(hopeful, [&](size_t i) { return !contents[i].effect.value().outputs.empty(); });
  for (const size_t i : hopeful) contents[i].pace.value().admitted = contents[i].rollout_digest;
  if (hopeful.size() < 2) return;
  const rollout::Effect together = EffectOf(base, FilesOf(rules, contents, running));
  if (together.outputs.empty()) return;
  for (const size_t i : hopeful) {
    contents[i].pace.value().admitted.clear();
    contents[i].effect = together;
  }
}

}  // namespace hotconf
