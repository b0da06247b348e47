#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/reload/status.h"
#include "agent/engine/reload/verdict_input.h"
#include "agent/engine/state/history.h"
#include "config/local_failure.h"

namespace hotconf {

// For the log and the history: a thousand errors say no more than the first hundred. `status` has
// them all.
inline constexpr size_t kMaxFindingsKept = 100;

template <typename T>
std::vector<T> FirstFew(const std::vector<T>& items) {
  return {items.begin(), items.begin() + std::min<ptrdiff_t>(std::ssize(items), kMaxFindingsKept)};
}

// The account of what has been tried: it decides which results are news, and records those in the
// history. A plain value.
class Journal {
 public:
  // What is worth telling of a result that passed.
  struct News {
    bool reloaded = false;
    bool warnings = false;
    bool set_aside = false;
    bool holds = false;
  };

  explicit Journal(HistoryLimits limits) : limits_(limits) {}

  void set_limits(HistoryLimits limits) { limits_ = limits; }
  void Restore(History history) { history_ = std::move(history); }
  void Conceal(const Secrecy& is_secret) { history_.Conceal(is_secret); }

  // The result's snapshot has replaced `before`.
  News Passed(Trigger trigger, const VerdictOutput& result, const Snapshot& before);
  // The result has errors, and `running` is in force. False if that is no news.
  bool Failed(Trigger trigger, const VerdictOutput& result, const Snapshot& running);
  // A reload has failed before any verdict.
  void Refused(Trigger trigger, const Errors& errors, const Snapshot& running);

  // An output has refused or undone content, or failed with it.
  void Undelivered(const LocalFailure& failure);

  const History& history() const { return history_; }
  // Until a later attempt succeeds.
  const std::optional<Rejection>& last_rejection() const { return last_rejection_; }
  // The faults of the objects that are set aside.
  const Errors& isolated() const { return isolated_; }
  const Errors& warnings() const { return warnings_; }
  // As VerdictOutput::read_afresh, for as long as the holds or the pin last.
  const std::vector<std::string>& read_afresh() const { return read_afresh_; }
  const ReloadCounts& counts() const { return counts_; }

 private:
  void NoteRejection(Trigger trigger, const Errors& errors);
  void Record(Trigger trigger, Attempt attempt, const Snapshot& running);

  HistoryLimits limits_;
  History history_;
  std::optional<Rejection> last_rejection_;
  bool reload_rejected_ = false;  // last_rejection_ is that of a reload.
  Errors isolated_;
  Errors warnings_;
  std::vector<std::string> read_afresh_;
  ReloadCounts counts_;
};

}  // namespace hotconf
