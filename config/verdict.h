// The one function that turns entries into a snapshot or a list of errors. `run`, `check` and the
// ConfigMap guard all call it, so they cannot disagree.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "config/compiler.h"
#include "config/layer.h"
#include "config/schema.h"
#include "config/snapshot.h"

namespace hotconf {

// What entries are judged by. Work done under the same Rules object is reused.
struct Rules {
  Schema schema;
  std::vector<Compiler> compilers;
  Limits limits;
};
using RulesPtr = std::shared_ptr<const Rules>;

struct Candidate {
  LayerPtr layer;
  // If so, a fault in this layer rejects nothing: `last_good` stands in for it, unless that is
  // null or at fault too, in which case it is left out.
  bool isolate = false;
  LayerPtr last_good;
  // If set, it may not take a key from another namespace in its source; see key_claims.h.
  std::optional<WallTime> created;
};

struct Verdict {
  // Null exactly when there are errors. Its generation is the caller's to set.
  std::shared_ptr<Snapshot> snapshot;
  Errors errors;
  Errors warnings;
  Errors isolated;             // The faults of the candidates that were set aside.
  std::vector<LayerPtr> used;  // For each candidate: its layer, its stand-in, or null.

  bool ok() const { return errors.empty(); }
};

// `candidates` are lowest priority first. Restart-only values are held at those of `running`; if
// that is null, nothing is held. Pure, so any thread may call it.
Verdict Decide(const RulesPtr& rules, const std::vector<Candidate>& candidates,
               const Snapshot* running = nullptr, WallTime now = WallNow());

}  // namespace hotconf
