// From sources' objects to a verdict. Plain values and pure functions: any thread.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "agent/engine/reload/source_spec.h"
#include "agent/engine/rollout/decision.h"
#include "agent/engine/state/history.h"
#include "base/core/shared_list.h"
#include "config/verdict.h"

namespace hotconf {

using ObjectPtr = std::shared_ptr<const SourceObject>;
using Objects = std::vector<ObjectPtr>;
using SharedObjects = SharedList<ObjectPtr>;

struct ParsedObject {
  ObjectPtr object;
  LayerPtr layer;
};

// Which content of a source with a rollout may be judged. Contents are known by RolloutDigest().
struct Pace {
  std::string kept;  // What stands in for any that is not admitted. Empty if nothing can.
  std::optional<std::vector<LayerPtr>> layers;  // Of that, unless they are the last good ones.
  std::string admitted;
  bool if_files_stay = false;  // Only if it changes no output's files.
  bool weighs = false;         // There are outputs, so content that waits has an effect.

  bool operator==(const Pace&) const = default;
};

// How a verdict has ended.
struct Conclusion {
  bool published = false;
  bool pinned = false;    // It was on a rollback, and not on the sources.
  std::string rejection;  // Why the sources' current content has failed it, if so.
};

// What one source brings to a verdict.
struct SourceContent {
  std::shared_ptr<const SourceSpec> spec;
  // Nothing if it has not loaded, or is required and gone. `last_good` then stands in.
  std::optional<SharedObjects> objects;
  // Its layers when they last passed the verdict, which may have been before a restart.
  std::optional<SharedList<LayerPtr>> last_good;
  // Until it has a `last_good`: what its place last gave to a source with other options.
  std::vector<LayerPtr> inherited;
  std::optional<Pace> pace;
  // As of the last Parse().
  SharedList<ParsedObject> parsed;
  RulesPtr parsed_by;
  size_t entries_parsed = 0;              // Those of the objects that it had to parse.
  std::string rollout_digest;             // Of `objects`, if the source has a rollout.
  std::optional<rollout::Effect> effect;  // As of the last WeighEffects().
  // As of the last Judge(): what has been emptied, so that its last content stands in.
  Errors emptied;

  // Its objects must wait for their wave, so `last_good` stands in.
  bool deferred() const;
  // As of the last Parse(): it has an issued secret that is not its last good one.
  bool newly_issued() const;
};

// Brings `content.parsed` up to date, and returns the origins of the objects that had changed.
std::vector<Origin> Parse(const RulesPtr& rules, SourceContent& content);

// Those of its objects, as of the last Parse().
std::vector<LayerPtr> CurrentLayers(const SourceContent& content);

// What a fleet knows some content by: ContentDigest(), unless it has secrets. Those are keyed with
// their object's UID, or, where there is none, count only by their kind and their store's version.
std::string RolloutDigest(const std::vector<LayerPtr>& layers);
// The same in records of version 1, where secrets count by their object's version.
std::string RolloutDigestOfVersion1(const std::vector<LayerPtr>& layers);

// `saved`, with the secrets that it lacks taken from `fresh`, if that makes the content `digest`.
std::vector<LayerPtr> WithSecretsOf(const std::vector<LayerPtr>& fresh,
                                    const std::vector<LayerPtr>& saved, const std::string& digest);

// Whether any of `layers` lacks a secret that was not saved.
bool LacksSecrets(const std::vector<LayerPtr>& layers);

enum class Edition { kCurrent, kLastGood, kLastGoodOrIssued };

// The verdict on parsed contents. If it passes, what was `used` moves to each one's `last_good`.
// What has been emptied is among the faults that it has `isolated`.
Verdict Judge(const RulesPtr& rules, std::vector<SourceContent>& contents, const Snapshot* running,
              Edition edition = Edition::kCurrent);

// The layer that gives these values of an earlier generation again.
LayerPtr PinnedLayer(const std::vector<ValuePtr>& values);

inline bool IsIssued(const Value& value) { return value.entry && value.entry->origin->issued; }

// `pinned`, with the newest edition of each issued secret in it, since an earlier one ends: that of
// the parsed contents, or, from a source that has not answered, the one that is `in_force`.
LayerPtr WithNewestIssued(const LayerPtr& pinned, const std::vector<SourceContent>& contents,
                          const std::vector<ValuePtr>& in_force);

// The verdict on `pinned` alone. Parsed contents only fill in the secrets that it lacks.
Verdict JudgePinned(const RulesPtr& rules, const LayerPtr& pinned,
                    const std::vector<SourceContent>& contents, const Snapshot* running);

}  // namespace hotconf
