#pragma once

#include <map>
#include <string>
#include <string_view>

#include "agent/roles/reloader/decision/decision.h"
#include "agent/roles/reloader/role/action.h"
#include "agent/roles/reloader/role/notifier.h"
#include "agent/roles/reloader/role/tally.h"
#include "base/kube/events.h"

namespace hotconf::reloader {

// Tells of what has happened: in the log, Events, metrics, alerts and the webhook. What is still so
// is not told again. Loop thread only.
class Reporter {
 public:
  Reporter(kube::Client& client, net::HttpClient& http, Log& log, const RoleOptions& options,
           Tally& tally);

  // One side may be null.
  void SourceChanged(SourceKind kind, const Content* before, const Content* after, bool selected);
  void Decided(const Workload& workload, const Plan& plan);
  void Acted(const Workload& workload, const Plan& plan, const Outcome& outcome, Duration took);
  void Forget(const WorkloadKey& workload);
  bool idle() const { return events_.idle() && notifier_.idle(); }

 private:
  void Tell(const Workload& workload, bool is_fault, std::string_view reason,
            const std::string& text);
  void CountRestart(const WorkloadKey& workload, bool success, Duration took);

  Logger logger_;
  const RoleOptions& options_;
  Tally& tally_;
  kube::EventRecorder events_;
  Notifier notifier_;
  // Digests of what was last told.
  std::map<WorkloadKey, ShortDigest> notices_;
  std::map<WorkloadKey, ShortDigest> failures_;
};

}  // namespace hotconf::reloader
