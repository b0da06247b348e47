#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/action/action.h"
#include "agent/roles/action/rollout.h"
#include "base/core/lifetime.h"
#include "base/http_client/http_client.h"
#include "base/kube/client.h"
#include "base/loop/loop.h"
#include "base/loop/worker.h"
#include "base/process/process.h"
#include "config/snapshot.h"

namespace hotconf::notify {

// What calls are made with. All of it outlives them.
struct Means {
  Loop& loop;
  Worker& worker;
  net::HttpClient& http;
  kube::Client* kube;  // Only rollouts need it.
};

// What a call is about. Commands get the first three as $HOTCONF_OUTPUT, $HOTCONF_DIR and
// $HOTCONF_GENERATION.
struct Occasion {
  std::string output;
  std::filesystem::path directory;
  uint64_t generation = 0;
  std::vector<SnapshotPtr> quotable;  // Those whose secrets the program may repeat. May have nulls.
  std::string digest;                 // For a rollout.
};

// Takes one action, once at a time. Loop thread only. Destroying it cancels the call.
class Caller {
 public:
  using Done = std::function<void(const Outcome&)>;

  // `action` must outlive it.
  Caller(const Means& means, const Action& action) : means_(means), action_(action) {}

  // Cancels any call in flight. `done` is never called from in here, and may start another.
  void Start(const Occasion& occasion, Done done);
  void Cancel();
  bool busy() const { return done_ != nullptr; }

 private:
  void Send(const HttpAction& http, const Occasion& occasion);
  void Finish(const Outcome& outcome);
  void Finish(const Result<void>& result);

  const Means means_;
  const Action& action_;
  Done done_;
  net::Call request_;
  std::optional<Process> process_;
  std::optional<Rollout> rollout_;
  Lifetime lifetime_;
};

// The same for an action that is a command, blocking. Any thread.
Outcome RunCommand(const Action& action, const Occasion& occasion);

}  // namespace hotconf::notify
