#pragma once

#include <optional>

#include "agent/engine/reload/announcer.h"
#include "agent/engine/reload/status.h"
#include "agent/engine/reload/trial.h"
#include "agent/engine/state/history.h"

namespace hotconf {

// What starts a trial.
enum class Trigger { kStart, kChange, kReload, kRollback, kResume, kRelease };

// The account of what has been tried: it decides which results are news, records those in the
// history and announces them. Loop thread only.
class Journal {
 public:
  Journal(Log& log, RulesPtr rules, HistoryLimits limits);

  void Reconfigure(RulesPtr rules, HistoryLimits limits);
  void Restore(History history) { history_ = std::move(history); }
  void Conceal(const Secrecy& is_secret) { history_.Conceal(is_secret); }
  Announcer& announcer() { return announcer_; }

  // The result's snapshot has replaced `before`.
  void Passed(Trigger trigger, const TrialResult& result, const Snapshot& before);
  // The result has errors, and `running` is in force.
  void Failed(Trigger trigger, const TrialResult& result, const Snapshot& running);
  // A reload has failed before any trial.
  void Refused(const Errors& errors, const Snapshot& running);

  const History& history() const { return history_; }
  // Until a later attempt succeeds.
  const std::optional<Rejection>& last_rejection() const { return last_rejection_; }
  // The faults of the objects that are set aside.
  const Errors& isolated() const { return isolated_; }
  const Errors& warnings() const { return warnings_; }
  const ReloadCounts& counts() const { return counts_; }

 private:
  void NoteRejection(Trigger trigger, const Errors& errors);
  void Record(Trigger trigger, Attempt attempt, const Snapshot& running);

  Log& log_;
  Announcer announcer_;
  RulesPtr rules_;
  HistoryLimits limits_;
  History history_;
  std::optional<Rejection> last_rejection_;
  bool reload_rejected_ = false;  // last_rejection_ is that of a reload.
  Errors isolated_;
  Errors warnings_;
  ReloadCounts counts_;
};

}  // namespace hotconf
