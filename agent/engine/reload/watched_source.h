#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "agent/engine/reload/hidden_entries.h"
#include "agent/engine/reload/rollout.h"
#include "agent/engine/reload/source_content.h"
#include "agent/engine/reload/status.h"
#include "base/core/lifetime.h"
#include "base/loop/timer.h"

namespace hotconf {

// A running source, and how much of what it has seen the engine has taken: `when`, `settle`,
// `trigger: manual` and `rollout` all act here. Loop thread only.
class WatchedSource {
 public:
  enum class Event {
    kTaken,    // content() has changed.
    kIgnored,  // The source has changed, but the gate is shut.
    kStatus,   // Anything else.
  };

  struct Hooks {
    // May be called inside a call to the source, so it must only note that there is work to do.
    std::function<void(Event)> on_event;
    // While this is false, only the first content is taken without Take().
    std::function<bool()> gate_open = [] { return true; };
    // As in Rollout::Hooks.
    std::function<std::vector<OutputFinding>()> findings;
    std::function<void()> retry;
  };

  // Without `fleet`, `when` and `rollout` have no effect.
  WatchedSource(const SourceSpec& spec, const Connections& connections,
                std::shared_ptr<rollout::FleetView> fleet, const RulesPtr& rules, Logger logger,
                Hooks hooks);

  const SourceSpec& spec() const { return *content_.spec; }
  const Location::Address& address() const { return address_; }
  const SourceContent& content() const { return content_; }
  // As content(), but with what the source has now, whether or not that has been taken.
  SourceContent Latest() const;

  void Refresh(std::function<void()> done);
  // Takes what the source has now, whatever would otherwise delay it.
  void Take();
  // The gate has opened: takes what that kept out.
  void CatchUp();
  // Keeps the layers of a content() that has been judged.
  void Remember(const SourceContent& judged, const Conclusion& conclusion);
  // Goes on from where an earlier source or process with the same identity was.
  void Restore(std::vector<LayerPtr> last_good, const SavedRollout* saved);
  // Notes those of `layers`, which a source with another identity gave, that are of its own place.
  void Inherit(const std::vector<LayerPtr>& layers);
  // Null without a rollout.
  Rollout* rollout() const { return rollout_.get(); }

  // Its first look has yet to end.
  bool looking() const;
  // It has content for a verdict, current or last good.
  bool usable() const;
  // Earlier content stands in: it is emptied, or is required and gone, unreadable or silent.
  bool outdated() const;
  // It has nothing in it, and that would not have been accepted after any content.
  bool vacant() const;
  // It is local, and its files have content that was kept out of `running`, or are gone.
  bool Diverges(const Snapshot& running) const;
  // The same under a rollback, which no verdict holds against the files.
  bool DivergesFromPin(const Layer& pinned) const;
  FileActivity Activity() const;
  // Why its content may not be current.
  std::optional<Error> Problem() const;
  // The same, but for trouble with the Node that its `when` needs.
  std::optional<Error> OwnProblem() const;
  // `running` is the snapshot in force.
  SourceStatus Status(const Snapshot& running, bool pinned) const;

 private:
  // Whether `when` lets it apply here. Nothing until the Node is known.
  std::optional<bool> Applies() const;
  std::optional<SharedObjects> Offered() const;
  bool OffersUnjudged() const;
  void StartRollout(const RulesPtr& rules);
  std::vector<ObjectStatus> ObjectStatuses(const Snapshot& running, bool pinned) const;
  // Whether to take what it has now would change no entry, as after an edit that was reverted.
  bool OffersWhatWasTaken() const;
  void OnSourceChange();
  void TakeAndTell();
  void NoteLoss(const SourceContent& judged);
  void LogNews();

  SourceContent content_;
  const Location::Address address_;
  std::shared_ptr<rollout::FleetView> fleet_;
  Logger logger_;
  const Hooks hooks_;
  bool ever_taken_ = false;
  bool deferred_ = false;      // What was last parsed has not been judged: it waits for its wave.
  bool lost_entries_ = false;  // It is optional, and has none of the entries that it once had.
  EditedEntries edits_;
  std::optional<SharedObjects> seen_;
  std::optional<SharedObjects> judged_;  // What it had given for the latest verdict.
  std::optional<Error> logged_problem_;
  std::vector<std::string> logged_notes_;
  WallTime missing_since_ = WallNow();
  Timer settle_;
  Lifetime lifetime_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<Rollout> rollout_;
  rollout::FleetView::Subscription node_changes_;
};

}  // namespace hotconf
