#pragma once

#include <chrono>
#include <functional>

#include "agent/roles/action/action.h"
#include "agent/roles/action/request.h"
#include "base/loop/loop.h"
#include "base/loop/timer.h"

namespace hotconf::action {

// Asks Prometheus how one reload went, as a signal has no answer. Loop thread only. Destroying it
// cancels it, and `done` may do that.
class ReloadWitness {
 public:
  using Done = std::function<void(const Outcome&)>;

  // `runtime_info` must outlive it.
  ReloadWitness(Loop& loop, net::HttpClient& client, const HttpAction& runtime_info,
                Duration timeout)
      : runtime_info_(runtime_info), timeout_(timeout), request_(client), wait_(loop) {}

  // Before the signal. Succeeds once a new reload can be told from the last.
  void Prepare(Done done);
  // After it. Succeeds once there has been a newer reload, and a good one.
  void Confirm(Done done);

 private:
  struct LastReload {
    bool succeeded = false;
    WallTime success_time;  // In whole seconds.
  };

  void Ask(std::function<void(const LastReload&)> then);
  void Judge(const LastReload& now);
  void Finish(Outcome::Kind kind, const std::string& message = "");

  const HttpAction& runtime_info_;
  const Duration timeout_;
  Done done_;
  LastReload before_;
  std::chrono::steady_clock::time_point signalled_;
  Requester request_;
  Timer wait_;
};

}  // namespace hotconf::action
