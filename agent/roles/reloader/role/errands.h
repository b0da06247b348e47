#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "agent/roles/reloader/role/action.h"
#include "agent/roles/reloader/role/inquiry.h"
#include "agent/roles/reloader/role/ledger.h"
#include "agent/roles/reloader/role/reporter.h"
#include "agent/roles/reloader/role/sources.h"
#include "agent/roles/reloader/role/survey.h"

namespace hotconf::reloader {

// Takes each listed workload through its decision, and through the requests which that calls for.
// Several are under way at once, and none waits for another's outcome. Loop thread only.
class Errands {
 public:
  // All must outlive it.
  struct Parts {
    const Settings& settings;
    Writer& writer;
    Ledger& ledger;
    const Sources& sources;
    Reporter& reporter;
    Tally& tally;
  };
  struct Handlers {
    // That namespace is to be listed again: by that time, or with none, as a retry.
    std::function<void(const std::string& ns, std::optional<WallTime>)> look_again;
    std::function<void()> on_finish;  // Of any errand.
  };

  Errands(Parts parts, Handlers handlers);
  ~Errands();

  // Requires that the workload is not among busy(). `listed` as in Facts.
  void Consider(const WorkloadPtr& workload, Serial listed);
  // The same, for those of the scope that it knows of and that `exists` denies.
  void ConsiderGone(const std::string& scope,
                    const std::function<bool(const WorkloadKey&)>& exists);
  // Drops those that have not begun, and begins no more.
  void Drain();

  const std::set<WorkloadKey>& busy() const { return busy_; }
  size_t queued() const { return fresh_.size() + retries_.size(); }

 private:
  struct Errand;
  using ErrandPtr = std::unique_ptr<Errand>;
  struct Memory {
    Memo memo;
    bool failed = false;  // At the last attempt.
  };

  ErrandPtr MakeErrand(const WorkloadPtr& workload, Serial listed);
  void Enqueue(ErrandPtr errand);
  void BeginNext();
  void MakePlan(Errand& errand);
  void Adopt(const Errand& errand);
  void Advance(Errand& errand);
  void Act(Errand& errand);
  void OnOutcome(Errand& errand, const Outcome& outcome);
  bool SourcesChanged(const Errand& errand) const;
  void Finish(Errand& errand);

  const Parts parts_;
  const Handlers handlers_;
  bool draining_ = false;
  ReadingCache readings_;
  std::map<WorkloadKey, Memory> memories_;
  std::set<WorkloadKey> busy_;  // Queued or running.
  std::deque<ErrandPtr> fresh_;
  std::deque<ErrandPtr> retries_;  // They may hang again, so they never have all the places.
  std::map<WorkloadKey, ErrandPtr> running_;
  Timer begin_;
};

}  // namespace hotconf::reloader
