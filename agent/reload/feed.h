#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "agent/reload/status.h"
#include "agent/reload/supply.h"
#include "watchers/loop/timer.h"

namespace hotconf {

// A running source, and how much of what it has seen the engine has taken: `settle`,
// `trigger: manual` and the hot-refresh switch all act here. Loop thread only.
class Feed {
 public:
  enum class Event {
    kTaken,    // supply().objects has changed.
    kIgnored,  // The content has changed, but the feed is paused.
    kStatus,   // Anything else.
  };

  Feed(const SourceSpec& spec, const Connections& connections, const Limits& limits, Logger logger,
       std::function<void(Event)> on_event);

  const SourceSpec& spec() const { return *supply_.spec; }
  const Supply& supply() const { return supply_; }
  // As supply(), but with what the source has now, whether or not that has been taken.
  Supply Latest() const;

  void Refresh(std::function<void()> done) { source_->Refresh(std::move(done)); }
  // Takes what the source has now, whatever would otherwise delay it.
  void Take();
  // While paused, it takes only the first content that it sees.
  void Pause(bool paused);
  // Keeps the layers of a supply() that has been judged.
  void Remember(const Supply& judged);
  void Restore(std::vector<LayerPtr> saved) { supply_.last_good = std::move(saved); }

  // Its first look has yet to end.
  bool looking() const { return !source_->state().loaded && !source_->state().fault; }
  // It has content for a verdict, current or last good.
  bool usable() const;
  // Why its content may not be current.
  std::optional<Error> Problem() const;
  // `running` is the snapshot in force.
  SourceStatus Status(const Snapshot& running, bool pinned) const;

 private:
  std::optional<Objects> Offered() const;
  void OnSourceChange();
  void LogNews();

  Supply supply_;
  Logger logger_;
  std::function<void(Event)> on_event_;
  bool paused_ = false;
  bool ever_taken_ = false;
  std::optional<Objects> seen_;
  std::optional<Error> logged_problem_;
  std::vector<std::string> logged_notes_;
  WallTime missing_since_ = WallNow();
  Timer settle_;
  std::unique_ptr<Source> source_;
};

}  // namespace hotconf
