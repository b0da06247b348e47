#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/child/supervisor.h"
#include "agent/roles/action/action.h"
#include "agent/roles/action/reload_witness.h"
#include "agent/roles/action/request.h"
#include "agent/roles/action/rollout.h"
#include "agent/roles/action/signal.h"
#include "base/core/lifetime.h"
#include "base/http_client/http_client.h"
#include "base/kube/client.h"
#include "base/loop/loop.h"
#include "base/loop/timer.h"
#include "base/loop/worker.h"
#include "base/process/process.h"
#include "config/source_object.h"

namespace hotconf::action {

// What calls are made with. All of it outlives them.
struct Clients {
  Loop& loop;
  Worker& worker;
  net::HttpClient& http;
  kube::Client* kube;                  // Only rollouts need it.
  child::Supervisor* child = nullptr;  // Only under `hotconf exec`.
};

// What a call is about. Commands get the first three as $HOTCONF_OUTPUT, $HOTCONF_DIR and
// $HOTCONF_GENERATION.
struct CallContext {
  std::string output;
  std::filesystem::path directory;
  uint64_t generation = 0;
  // The secrets that the program may repeat. Asked for only after a failure. Nothing if it may have
  // others too, so that none of its words can be shown.
  std::function<std::optional<std::vector<Bytes>>()> secrets;
  std::string digest;  // For a rollout.
  // For a probe. If empty, an answer need not have it.
  std::optional<std::string> mark;
  std::optional<Duration> timeout;  // In place of the action's.
  // Whether the child was started with what the call is about, and so needs none.
  std::function<bool()> child_is_current;
};

// Takes one action, once at a time. Loop thread only. Destroying it cancels the call.
class ActionRunner {
 public:
  using Done = std::function<void(const Outcome&)>;

  // `action` must outlive it.
  ActionRunner(const Clients& clients, const Action& action)
      : clients_(clients), action_(action), request_(clients.http), wait_(clients.loop) {}

  // Cancels any call in flight. `done` is never called from in here, and may start another.
  void Start(const CallContext& context, Done done);
  void Cancel();

 private:
  void Send(const HttpAction& http, const CallContext& context);
  void ReachChild(const CallContext& context, bool restarted);
  void OnChildUp(const CallContext& context, bool restarted);
  SignalRound RoundOf(const SignalAction& signal) const;
  void SignalAndConfirm(const SignalAction& signal, Duration timeout);
  void Signal(SignalRound round, Duration timeout);
  void Finish(const Outcome& outcome);
  void Finish(const Result<void>& result);

  const Clients clients_;
  const Action& action_;
  Done done_;
  Requester request_;
  int denials_ = 0;  // Answers of 401 in a row.
  std::optional<Process> process_;
  std::optional<Rollout> rollout_;
  std::optional<ReloadWitness> witness_;
  ProcessIds catchers_;  // As the last signal left them.
  Timer wait_;
  Lifetime lifetime_;
};

// The same for an action that is a command, blocking. Any thread.
Outcome RunCommand(const Action& action, const CallContext& context);

}  // namespace hotconf::action
