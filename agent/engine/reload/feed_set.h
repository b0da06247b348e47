#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/engine/reload/feed.h"
#include "agent/engine/state/saved_state.h"

namespace hotconf {

// Evidence from this machine that a configuration which passed the verdict is bad.
struct LocalFailure {
  uint64_t generation = 0;
  uint64_t last_good_generation = 0;  // 0 if none is known.
  std::vector<std::string> sources;   // Those that can be to blame. None means any.
  std::string reason;                 // Is shown to the whole fleet.
};

// The feeds of one list of sources, lowest priority first. Copies share their feeds. Loop thread
// only.
class FeedSet {
 public:
  using Open = std::function<std::shared_ptr<Feed>(const SourceSpec&)>;

  // The set that is to replace this one. With `share`, a source that is in both keeps its feed.
  FeedSet Successor(const std::vector<SourceSpec>& specs, bool share, const Open& open) const;

  auto begin() const { return feeds_.begin(); }
  auto end() const { return feeds_.end(); }

  std::vector<Supply> Supplies() const;
  // As Feed::Remember(), for what Supplies() gave.
  void Remember(const std::vector<Supply>& judged, std::optional<uint64_t> in_force_as);
  void Blame(const LocalFailure& failure);

  // The last two are by SourceSpec::Identity(), as they are saved.
  void Restore(const SavedState& state);
  std::map<std::string, std::vector<LayerPtr>> LastGood() const;
  std::map<std::string, RolloutRecord> RolloutRecords() const;

  // Why there can be no verdict: an error for each feed without content.
  Errors Obstacles() const;
  // The obstacles that no waiting will remove, such as a required file that is not there.
  Errors LocalObstacles() const;
  // Why `next` must not replace this set yet: a source with other options starts afresh, and so
  // would take what waits for its wave or is halted.
  Errors WavesSkippedBy(const FeedSet& next) const;
  // Why content may not be current.
  Errors Unreadable() const;
  // That, and trouble with rollouts. Unless `patient`, also a first look that has not ended.
  Errors Problems(bool patient) const;
  // The names of the feeds without content and, if `patient`, of those still at their first look.
  std::vector<std::string> Awaited(bool patient) const;

 private:
  std::vector<std::shared_ptr<Feed>> feeds_;
};

}  // namespace hotconf
