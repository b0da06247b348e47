#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/action/notifier.h"
#include "agent/roles/outputs/role/content.h"
#include "agent/roles/outputs/role/placer.h"
#include "agent/roles/outputs/role/prover.h"
#include "agent/roles/outputs/role/record.h"
#include "agent/roles/outputs/role/restarter.h"
#include "agent/roles/outputs/role/settings.h"
#include "base/core/lifetime.h"

namespace hotconf::outputs {

// Evidence from this machine that content which passed the verdict is bad. Never from a command
// that could not be run, or from a program that was unhealthy already.
struct Refusal {
  enum class Gate { kCheck, kVerify };

  std::string output;
  Gate gate = Gate::kCheck;
  SnapshotPtr snapshot;  // Where the content came from. Its values name their sources.
  std::string message;   // Has no secret.
};

struct OutputStatus {
  uint64_t written = 0;       // The newest generation whose content is in place.
  uint64_t acknowledged = 0;  // The same, once every call is accepted and `verify` has passed.
  // "waiting", "refused", "undone", "failing", "writing", "restarting", "notifying", "verifying" or
  // "delivered".
  std::string_view state;
  std::vector<std::string> errors;
  bool has_files = false;  // The program has something to start from.
};

// Brings one program to the newest content that passes its check and verify. Works from state:
// every event ends in Advance(), which starts whatever is owed. Loop thread only.
class Output {
 public:
  using OnRefusal = std::function<void(const Refusal&)>;

  // `host` and `keeper` must outlive it. `changed` is for status() and calling().
  Output(const Host& host, SettingsPtr settings, RecordKeeper& keeper, OnRefusal on_refusal,
         std::function<void()> changed);

  void Offer(const SnapshotPtr& snapshot, ContentPtr content);
  // Tries again whatever was refused, undone or given up on.
  void Retry();
  // Starts no more calls.
  void Stop() { stopping_ = true; }

  const Settings& settings() const { return *settings_; }
  OutputStatus status() const;
  bool wants_release() const { return restarter_ && restarter_->wants_release(); }
  bool calling() const;
  const notify::Notifier& notifier() const { return notifier_; }
  // Null without a restart action.
  const notify::Courier* restart() const { return restarter_ ? &restarter_->courier() : nullptr; }

 private:
  // Content that the check has refused.
  struct Refused {
    std::string id;
    std::string why;
  };

  Placer::Hooks PlacerHooks();
  Prover::Hooks ProverHooks();
  Version VersionOf(ContentPtr content, uint64_t generation, SnapshotPtr snapshot) const;
  notify::Occasion Occasion() const;
  Prover::Progress progress() const;
  bool undone() const;
  bool refused() const { return wanted_ && refused_.id == wanted_->id; }
  std::string_view State(bool has_errors) const;

  void Aim();
  void OnSurveyed(const folder::Folder::Found& found);
  void OnApproaching(const Version& next, const std::function<void()>& go);
  void OnPlaced(bool rewritten);
  void OnRefused(const Version& version, const std::string& why);
  void ResumeCalls(bool changed);
  void Advance();
  void StartCalls();
  void Acknowledge();

  const Host& host_;
  const SettingsPtr settings_;
  const Logger logger_;
  RecordKeeper& keeper_;
  Record& record_;
  const OnRefusal on_refusal_;
  const std::function<void()> changed_;
  std::vector<std::string> target_ids_;  // As in Record::accepted.
  std::optional<Version> wanted_;
  SnapshotPtr previous_;  // The last to be acknowledged, whose secrets the program may still have.
  Refused refused_;
  bool recheck_ = false;  // refused_ is to be tried again.
  bool found_files_ = false;
  bool resumed_ = false;
  bool stopping_ = false;
  uint64_t acknowledged_ = 0;
  Timer recheck_timer_;
  Placer placer_;
  notify::Notifier notifier_;
  std::optional<Restarter> restarter_;
  std::optional<Prover> prover_;
  Lifetime lifetime_;
};

}  // namespace hotconf::outputs
