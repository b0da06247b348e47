// From sources' objects to a verdict. Plain values and pure functions: any thread.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "agent/engine/reload/source_spec.h"
#include "agent/engine/state/history.h"
#include "config/verdict.h"

namespace hotconf {

using ObjectPtr = std::shared_ptr<const SourceObject>;
using Objects = std::vector<ObjectPtr>;

struct ParsedObject {
  ObjectPtr object;
  LayerPtr layer;
};

// What one source brings to a verdict.
struct SourceContent {
  std::shared_ptr<const SourceSpec> spec;
  // Nothing if it has not loaded, or is required and gone. `last_good` then stands in.
  std::optional<Objects> objects;
  // Its layers when they last passed the verdict, which may have been before a restart.
  std::optional<std::vector<LayerPtr>> last_good;
  // Until it has a `last_good`: what its place last gave to a source with other options.
  std::vector<LayerPtr> inherited;
  // With a rollout: the only contents that may be judged, by RolloutDigest(). None means any.
  std::vector<std::string> admitted;
  // As of the last Parse().
  std::vector<ParsedObject> parsed;
  RulesPtr parsed_by;
  std::string rollout_digest;  // Of `objects`, if the source has a rollout.
  // As of the last Judge(): what has been emptied, so that its last content stands in.
  Errors emptied;

  // Its objects must wait for their wave, so `last_good` stands in.
  bool deferred() const;
};

// Brings `content.parsed` up to date, and returns the origins of the objects that had changed.
std::vector<Origin> Parse(const RulesPtr& rules, SourceContent& content);

// What a fleet knows some content by: ContentDigest(), unless it has secrets. Those count by their
// objects' versions, or, where there is none, not at all.
std::string RolloutDigest(const std::vector<LayerPtr>& layers);

// Whether any of `layers` lacks a secret that was not saved.
bool LacksSecrets(const std::vector<LayerPtr>& layers);

enum class Edition { kCurrent, kLastGood };

// The verdict on parsed contents. If it passes, each one's `last_good` becomes what was used.
// What has been emptied is among the faults that it has `isolated`.
Verdict Judge(const RulesPtr& rules, std::vector<SourceContent>& contents, const Snapshot* running,
              Edition edition = Edition::kCurrent);

// The layer that gives these values of an earlier generation again.
LayerPtr PinnedLayer(const std::vector<ValuePtr>& values);

// By the schema and `sensitive`. It refers to both arguments.
Secrecy SecrecyOf(const Rules& rules, const std::vector<SourceSpec>& sources);
// `pinned`, with the entries marked that have become secret since it was made.
LayerPtr WithSecretsMarked(const LayerPtr& pinned, const Secrecy& is_secret);

// The verdict on `pinned` alone. Parsed contents only fill in the secrets that it lacks.
Verdict JudgePinned(const RulesPtr& rules, const LayerPtr& pinned,
                    const std::vector<SourceContent>& contents, const Snapshot* running);

}  // namespace hotconf
