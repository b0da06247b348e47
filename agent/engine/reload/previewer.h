#pragma once

#include <functional>

#include "agent/engine/reload/preview.h"
#include "agent/engine/reload/source_set.h"
#include "base/core/lifetime.h"
#include "base/loop/worker.h"

namespace hotconf {

// Runs PreviewProposal() on a thread of its own, so that neither it nor a verdict waits for the
// other. Loop thread only.
class Previewer {
 public:
  using Done = std::function<void(const Preview&)>;

  explicit Previewer(Loop& loop) : loop_(loop), worker_(loop) {}

  // Goes by what `sources` have now, taken or not. `client` is theirs, and may be null. Calls
  // `done` later, unless this is destroyed first.
  void Submit(const RulesPtr& rules, const SourceSet& sources, const SnapshotPtr& running,
              const kube::Client* client, const Proposal& proposal, Done done);

 private:
  Loop& loop_;
  Lifetime lifetime_;
  Worker worker_;
};

}  // namespace hotconf
