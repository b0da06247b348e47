#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/reload/source_content.h"
#include "agent/engine/rollout/fleet_view.h"
#include "agent/engine/rollout/revisions.h"
#include "agent/engine/state/saved_state.h"
#include "base/loop/timer.h"

namespace hotconf {

// Drives the rollout of one source: gathers the facts, keeps the contents that may be gone back to,
// and does what is decided. It decides nothing. Loop thread only.
class Rollout {
 public:
  struct Hooks {
    // Null for an engine with no outputs. Neither is called inside a call to the engine.
    std::function<std::vector<OutputFinding>()> findings;
    std::function<void()> retry;
    // Status() or saved() may have changed, and if `pace_changed`, pace() has.
    std::function<void(bool pace_changed)> changed;
  };

  static void AddRights(const SourceSpec& spec, const rollout::FleetOptions& fleet,
                        kube::Rights& rights);

  // `fleet` must outlive it.
  Rollout(rollout::FleetView& fleet, std::shared_ptr<const SourceSpec> spec, RulesPtr rules,
          Logger logger, Hooks hooks);

  // Goes on from where an earlier source or process was. Without `saved`, that had no rollout.
  void Restore(const SavedRollout* saved, const std::vector<LayerPtr>& last_good);
  // What the source has now is in force already, under other options.
  void Vouch();
  // The source has taken these, or nothing. `excluded` is by its `when`.
  void Offer(const std::optional<SharedObjects>& objects, bool excluded);
  void Remember(const SourceContent& judged, const Conclusion& conclusion);
  // Something that it goes by has changed.
  void Wake();
  // Calls `done` once it is no longer looking().
  void AfterLooking(std::function<void()> done);

  // Nothing while it is excluded.
  const std::optional<Pace>& pace() const { return pace_; }
  bool looking() const { return decision_.looking; }
  // It has content for a verdict.
  bool usable() const { return !pace_ || !pace_->kept.empty() || !pace_->admitted.empty(); }
  // It had content before the process started, which cannot be put in force again.
  bool lacks_saved() const { return !usable() && !node_.record.taken.digest.empty(); }
  SavedRollout saved() const;
  rollout::RolloutStatus Status() const;

 private:
  void See(const SourceContent& parsed);
  void ParseNow();
  void Gather();
  void Reconsider();
  void SetPace();
  void Tell();
  void Fetch();
  void KeepRevisions();
  void Announce();

  rollout::FleetView& fleet_;
  const std::shared_ptr<const SourceSpec> spec_;
  const rollout::SourceKey key_;
  RulesPtr rules_;
  Logger logger_;
  const Hooks hooks_;

  rollout::Node node_;
  rollout::Facts facts_;  // What is not asked for anew each time stays as it was last set.
  rollout::Decision decision_;
  std::optional<Pace> pace_ = Pace();
  std::optional<SharedObjects> objects_;
  ObjectPtr newest_object_;  // Each is null unless the source has just one.
  ObjectPtr taken_object_;
  std::map<std::string, std::vector<LayerPtr>> contents_;  // By digest.
  std::optional<SharedObjects> stamped_;
  rollout::Provenance provenance_;  // Of those, which gave the newest content.
  std::string rejection_;
  std::string logged_note_;
  std::string announced_halt_;
  std::vector<std::function<void()>> waiters_;

  std::optional<rollout::Revisions> revisions_;
  std::string fetching_;
  std::optional<std::string> kept_for_;  // The revision that upkeep was last done for.
  std::optional<Error> revision_fault_;
  Timer refetch_;
  Timer rekeep_;
  Timer timer_;
  rollout::FleetView::Subscription member_;
};

}  // namespace hotconf
