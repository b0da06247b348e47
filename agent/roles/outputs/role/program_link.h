#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/role/output_status.h"
#include "agent/role/role.h"
#include "agent/roles/action/action_runner.h"
#include "agent/roles/outputs/delivery/delivery.h"
#include "agent/roles/outputs/role/catalog.h"
#include "agent/roles/outputs/role/settings.h"

namespace hotconf::outputs {

// Does a delivery's jobs that run a command or reach the program, and counts the calls. Loop thread
// only.
class ProgramLink {
 public:
  using Done = std::function<void(delivery::Finished::Result)>;

  // All that it is given must outlive it.
  ProgramLink(const Host& host, const Settings& settings, const Catalog& catalog, Logger logger,
              std::function<bool()> child_is_current);

  // `staged` is empty for a check of the files in place.
  void Check(const delivery::Job& job, const std::filesystem::path& staged, const Done& done);
  void Call(const delivery::Job& job, const Done& done);
  void Restart(const delivery::Job& job, const delivery::Record& record, const Done& done);
  void Probe(const delivery::Job& job, const delivery::Record& record, const Done& done);
  // Cancels each job that is no longer awaited.
  void CancelOthers(const delivery::Delivery& delivery);

  // The program may be running on earlier files than any in the catalog, until it acknowledges one.
  void NoteThatItMayLag() { may_lag_ = true; }
  void CountAbandoned(size_t target) { ++targets_[target].counts.abandoned; }
  void AddCounts(OutputStatus& status) const;

 private:
  struct Lane {
    Lane(const action::Clients& clients, const action::Action& what)
        : action(what), runner(clients, what) {}

    const action::Action& action;
    action::ActionRunner runner;
    std::optional<action::ActionRunner> own_check;  // For Job::check_first.
    delivery::JobId job = 0;                        // 0 when idle.
    CallCounts counts;
    std::optional<uint64_t> failed_generation;
    std::string logged;  // The last failure.
  };

  action::CallContext ContextOf(const delivery::Job& job) const;
  action::CallContext CheckContextOf(const delivery::Job& job) const;
  void Run(Lane& lane, delivery::JobId job, const action::CallContext& context,
           action::ActionRunner::Done done);
  void CheckAndCall(Lane& lane, const delivery::Job& job, action::CallContext context,
                    const Done& done);
  void RunCall(Lane& lane, const delivery::Job& job, action::CallContext context, const Done& done);
  void ProbeFor(Lane& lane, const delivery::Job& job, std::vector<std::string> marks,
                const Done& done);
  std::string SharedDigest(const delivery::Job& job, const delivery::Record& record) const;

  const Settings& settings_;
  const Catalog& catalog_;
  const Logger logger_;
  const std::function<bool()> child_is_current_;
  bool may_lag_ = false;
  Worker signaller_;
  const action::Clients clients_;
  std::optional<Lane> check_;
  std::deque<Lane> targets_;
  std::optional<Lane> restart_;
  std::optional<Lane> probe_before_;
  std::optional<Lane> probe_;
};

}  // namespace hotconf::outputs
