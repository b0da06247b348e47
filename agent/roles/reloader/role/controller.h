#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "agent/roles/reloader/role/agenda.h"
#include "agent/roles/reloader/role/errands.h"

namespace hotconf::reloader {

// The reloader at work, from its construction to its destruction. Its rights do not let it watch
// workloads, so it lists those of a namespace when a source changes there, and all of them now and
// then. Loop thread only.
class Controller {
 public:
  struct Gauges {
    size_t queued = 0;
    bool degraded = false;
  };

  // All must outlive it. `may_write` as in Writer.
  Controller(kube::Client& client, net::HttpClient& http, Log& log, const RoleOptions& options,
             Tally& tally, std::function<bool()> may_write);

  // It has looked at every workload once, and stored what it found.
  bool caught_up() const;
  Gauges gauges() const;

  // Begins nothing more. What is left undone is found by whoever starts next.
  void Drain();
  bool idle() const;

 private:
  using Clock = std::chrono::steady_clock;

  // One survey, and how things stood when it began.
  struct Round {
    std::string scope;
    Serial serial = 0;
    Horizon horizon;
    std::set<WorkloadKey> busy;  // The list may show these as they were before a write.
    Clock::time_point began;
  };

  void OnLedgerOpen();
  void OnSourceChange(const std::string& ns, SourceKind kind, const Content* before,
                      const Content* after);
  void LookAt(const std::string& scope, Duration after);
  void Retry(const std::string& scope);
  void Schedule();
  void BeginRound();
  void OnSurveyed(const Round& round, const Survey::Findings& findings);
  bool NoteFailures(const std::string& scope, const std::map<WorkloadKind, Error>& failures);
  void CloseRounds();
  void WarnOfOpenShift();

  kube::Client& client_;
  Logger logger_;
  const RoleOptions& options_;
  Tally& tally_;
  Writer writer_;
  Reporter reporter_;
  std::optional<Ledger> ledger_;
  std::optional<Sources> sources_;
  std::optional<Errands> errands_;
  bool draining_ = false;
  Agenda agenda_;
  std::set<std::string> unsurveyed_;  // Of the scopes that are watched.
  Duration survey_time_{};            // Of the last of those.
  // Since when a kind has not been listed, in a scope that is watched.
  std::map<std::pair<std::string, WorkloadKind>, Clock::time_point> failing_;
  // By scope: those that saw every workload, and whose errands are not all over.
  std::map<std::string, Round> open_rounds_;
  std::unique_ptr<Survey> survey_;
  Timer timer_;
  net::Call openshift_;
};

}  // namespace hotconf::reloader
