#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "agent/engine/reload/status.h"
#include "agent/engine/reload/supply.h"
#include "base/core/lifetime.h"
#include "base/loop/timer.h"

namespace hotconf {

// A running source, and how much of what it has seen the engine has taken: `when`, `settle`,
// `trigger: manual`, `rollout` and the hot-refresh switch all act here. Loop thread only.
class Feed {
 public:
  enum class Event {
    kTaken,    // supply() has changed.
    kIgnored,  // The content has changed, but the feed is paused.
    kRollout,  // The pacer's record may have changed.
    kStatus,   // Anything else.
  };

  // Without `fleet`, `when` and `rollout` have no effect.
  Feed(const SourceSpec& spec, const Connections& connections,
       std::shared_ptr<rollout::FleetView> fleet, const Limits& limits, Logger logger,
       std::function<void(Event)> on_event);

  const SourceSpec& spec() const { return *supply_.spec; }
  const Supply& supply() const { return supply_; }
  // As supply(), but with what the source has now, whether or not that has been taken.
  Supply Latest() const;

  void Refresh(std::function<void()> done);
  // Takes what the source has now, whatever would otherwise delay it.
  void Take();
  // While paused, it takes only the first content that it sees.
  void Pause(bool paused);
  // Keeps the layers of a supply() that has been judged. If its current content passed,
  // `in_force_as` is the generation that resulted.
  void Remember(const Supply& judged, std::optional<uint64_t> in_force_as);
  // Goes on from where an earlier feed or process with the same identity was.
  void Restore(std::vector<LayerPtr> last_good, const RolloutRecord* record);
  // Null without a rollout.
  rollout::Pacer* pacer() const { return pacer_.get(); }

  // Its first look has yet to end.
  bool looking() const;
  // It has content for a verdict, current or last good.
  bool usable() const;
  // Why its content may not be current.
  std::optional<Error> Problem() const;
  // `running` is the snapshot in force.
  SourceStatus Status(const Snapshot& running, bool pinned) const;

 private:
  // Whether `when` lets it apply here. Nothing until the Node is known.
  std::optional<bool> Applies() const;
  std::optional<Objects> Offered() const;
  void StartPacer(Loop& loop);
  std::vector<ObjectStatus> ObjectStatuses(const Snapshot& running, bool pinned) const;
  void OnSourceChange();
  void LogNews();

  Supply supply_;
  std::shared_ptr<rollout::FleetView> fleet_;
  Logger logger_;
  std::function<void(Event)> on_event_;
  bool paused_ = false;
  bool ever_taken_ = false;
  bool deferred_ = false;  // What was last parsed has not been judged: it waits for its wave.
  std::optional<Objects> seen_;
  std::optional<Error> logged_problem_;
  std::vector<std::string> logged_notes_;
  WallTime missing_since_ = WallNow();
  Timer settle_;
  Lifetime lifetime_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<rollout::Pacer> pacer_;
  rollout::FleetView::Subscription node_changes_;
};

}  // namespace hotconf
