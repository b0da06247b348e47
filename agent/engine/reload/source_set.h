#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "agent/engine/reload/watched_source.h"
#include "agent/engine/state/saved_state.h"

namespace hotconf {

// The running sources of one list, lowest priority first. Copies share them. Loop thread
// only.
class SourceSet {
 public:
  using Open = std::function<std::shared_ptr<WatchedSource>(const SourceSpec&)>;

  // The set that is to replace this one. With `share`, a source that is in both goes on running.
  SourceSet Successor(const std::vector<SourceSpec>& specs, bool share, const Open& open) const;

  auto begin() const { return sources_.begin(); }
  auto end() const { return sources_.end(); }

  std::vector<SourceContent> Contents() const;
  // As WatchedSource::Remember(), for what Contents() gave.
  void Remember(const std::vector<SourceContent>& judged, const Conclusion& conclusion);
  // What the outputs have found may have changed.
  void WakeRollouts();

  // All are by SourceSpec::Identity(). What was saved for the `moved` is of another address.
  void Restore(const SavedState& state, const std::set<std::string>& moved);
  std::map<std::string, SharedList<LayerPtr>> LastGood() const;
  std::map<std::string, SavedRollout> Rollouts() const;

  // Whether an issued object of that version could yet go into a verdict.
  bool Offers(const std::string& version) const;

  // Why there can be no verdict: an error for each source without content.
  Errors Obstacles() const;
  // The obstacles that no waiting will remove, such as a required file that is not there.
  Errors LocalObstacles() const;
  // Whether there are obstacles, and each is a rollout that cannot bring back its saved content.
  bool HeldBack() const;
  // Why `next` must not replace this set yet: a source with other options starts afresh, and so
  // would take what waits for its wave or is halted.
  Errors WavesSkippedBy(const SourceSet& next) const;
  // Why content may not be current.
  Errors Unreadable() const;
  // That, and trouble with rollouts. Unless `within_start_timeout`, also a first look that has not
  // ended.
  Errors Problems(bool within_start_timeout) const;
  // The names of the sources without content and, if `within_start_timeout`, of those still at
  // their first look.
  std::vector<std::string> Awaited(bool within_start_timeout) const;

 private:
  std::vector<std::shared_ptr<WatchedSource>> sources_;
};

}  // namespace hotconf
