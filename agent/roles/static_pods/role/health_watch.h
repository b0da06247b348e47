#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/static_pods/role/options.h"
#include "agent/roles/static_pods/role/probe_call.h"
#include "base/core/health_window.h"
#include "base/core/lifetime.h"
#include "base/http_client/http_client.h"
#include "base/loop/timer.h"
#include "base/loop/worker.h"

namespace hotconf::staticpods {

// What a component must do after its manifest was written.
struct Expectation {
  std::vector<Probe> probes;  // With none, it passes when Timing::hold is over.
  // The sockets from before the write, whose answers do not count. Without this, any process
  // counts and there is no deadline, as after a restore.
  std::optional<Listeners> replaced;
};

// Waits until one process has passed every probe for Timing::hold. Loop thread only. It starts when
// it is made and stops when it is destroyed.
class HealthWatch {
 public:
  // Called once, and may destroy the watch. The error quotes nothing from the manifest.
  using Done = std::function<void(Result<void>)>;

  HealthWatch(Loop& loop, net::HttpClient& http, Worker& worker, const Timing& timing,
              Expectation expected, Done done);

 private:
  using Clock = std::chrono::steady_clock;

  void StartRound();
  void Ask(size_t index);
  void OnAnswer(size_t index, ProbeAnswer answer);
  bool Restarted() const;
  void EndRound(const std::string& fault);
  void Finish(Result<void> outcome);

  Loop& loop_;
  net::HttpClient& http_;
  Worker& worker_;
  const Timing timing_;
  const Expectation expected_;
  Done done_;
  HealthWindow window_;
  Listeners listeners_;       // As this round began.
  bool seen_silent_ = false;  // A probe has gone unanswered.
  Timer timer_;
  std::unique_ptr<ProbeCall> call_;
  Lifetime lifetime_;
};

}  // namespace hotconf::staticpods
