#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "agent/engine/state/state_dir.h"
#include "base/core/log.h"
#include "base/loop/timer.h"
#include "base/loop/worker.h"
#include "config/verdict.h"

namespace hotconf {

// Saves state off the loop. The newest wins, and a failed save is tried again until it works.
// Loop thread only.
class StateKeeper {
 public:
  struct Request {
    SavedState state;
    RulesPtr rules;
    bool persist_secrets = false;
  };

  // `changed` is called when saved_generation() or fault() may have changed.
  StateKeeper(Loop& loop, Logger logger, StateDir& folder, std::function<void()> changed);
  StateKeeper(const StateKeeper&) = delete;
  StateKeeper& operator=(const StateKeeper&) = delete;
  // Blocks until the newest state has had one try.
  ~StateKeeper();

  void Save(Request request);
  // Calls `then` once everything asked for so far has been saved or has failed; at once if it has.
  void AfterSaving(std::function<void()> then);

  uint64_t saved_generation() const { return saved_generation_; }
  const std::optional<Error>& fault() const { return fault_; }

 private:
  void WriteNewest();
  void OnWritten(const std::shared_ptr<const Request>& request, const Result<void>& outcome);

  Logger logger_;
  StateDir& folder_;
  std::function<void()> changed_;
  std::shared_ptr<const Request> newest_;       // Null unless it has yet to be written.
  std::vector<std::function<void()>> waiting_;  // For newest_.
  std::optional<std::vector<std::function<void()>>> writing_;  // Set during a write: who waits.
  uint64_t saved_generation_ = 0;
  std::optional<Error> fault_;
  Backoff backoff_{std::chrono::milliseconds(250), std::chrono::seconds(10)};
  Timer retry_;
  Worker worker_;
};

}  // namespace hotconf
