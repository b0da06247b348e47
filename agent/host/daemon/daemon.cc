#include "agent/host/daemon/daemon.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>

#include "agent/child/supervisor.h"
#include "agent/host/admin/listeners.h"
#include "agent/host/daemon/service_manager.h"
#include "agent/host/daemon/signal_inbox.h"
#include "agent/host/runtime/agent.h"
#include "agent/host/version/build_info.h"
#include "base/core/text.h"
#include "base/loop/signal_watch.h"
#include "base/loop/timer.h"
#include "config/fault.h"

namespace hotconf {
namespace {

// The usual soft limit of 1024 is for programs that call select().
void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// One line for `systemctl status`.
std::string Summary(const Agent& agent) {
  const AgentHealth health = agent.health();
  const SnapshotPtr snapshot = agent.engine().store().Current();
  std::string text = health.ready() ? fmt::format("generation {} is in force", snapshot->generation)
                                    : "waiting for " + Join(health.waiting_for, ", ");
  if (const size_t held = agent.PendingRestart(*snapshot).size(); held > 0) {
    text += fmt::format("; {} held for a restart", held);
  }
  // Any local user can read this line, so the errors themselves stay behind the admin socket.
  if (health.rejected) text += "; the last change was rejected";
  if (health.degraded()) text += "; degraded, see `hotconf status`";
  return text;
}

class Daemon {
 public:
  Daemon(LogStream& stream, const DaemonOptions& options)
      : stream_(stream),
        log_(stream.log()),
        logger_(log_.Get("agent")),
        options_(options),
        manager_(loop_, logger_),
        hangup_(loop_, SIGHUP, [this] { Reload(); }),
        terminate_(loop_, SIGTERM, [this] { OnStopSignal(); }),
        interrupt_(loop_, SIGINT, [this] { OnStopSignal(); }),
        child_(Supervise()),
        agent_(loop_, log_,
               {.load = options.load,
                .once = options.once && !options.calls_ended,
                .on_fatal = [this](const Errors& errors) { Abandon(errors); },
                .child = child_.get()}) {}

  ExitCode Run() {
    logger_.Info("Build info: " + BuildInfoLine());
    if (const Errors errors = Start(); !errors.empty()) {
      LogFailure(errors);
      return ExitCode::kFailed;
    }
    ShowStatus();
    loop_.Run();
    return exit_code_.value_or(ExitCode::kFailed);
  }

 private:
  std::unique_ptr<child::Supervisor> Supervise() {
    if (options_.program.empty()) return nullptr;
    const auto over = [this](int code) {
      if (!exit_code_) Stop(static_cast<ExitCode>(code));
    };
    return std::make_unique<child::Supervisor>(
        loop_, log_.Get("exec"), options_.program,
        child::Supervisor::Calls{[this] { agent_.Changed(); }, over});
  }

  void OnSignalForChild(int signal, bool from_terminal) {
    if (signal == SIGHUP) Reload();
    if (signal == SIGTERM || signal == SIGINT) {
      if (exit_code_) return OnStopSignal();
      if (signal == SIGTERM) manager_.Stopping();
    }
    child_->Relay(signal, from_terminal);
  }

  Errors Start() {
    if (child_) {
      const Result<void> opened =
          inbox_.Open(loop_, std::bind_front(&Daemon::OnSignalForChild, this));
      if (!opened.ok()) return {opened.error()};
    }
    Errors errors;
    const AgentFile file = options_.load(errors);
    if (errors.empty()) errors = agent_.Start(file);
    if (!errors.empty()) return errors;
    agent_.Observe({.on_change = [this] { OnChange(); }});
    if (options_.once) {
      once_deadline_.Start(options_.once_timeout, [this] {
        AgentHealth health = agent_.health();
        health.problems.push_back({"timed out waiting for " + Join(health.waiting_for, ", ")});
        Abandon(health.problems);
      });
      return {};
    }
    listeners_ = std::make_unique<admin::Listeners>(loop_, stream_, agent_, options_.extras);
    if (Result<void> started = listeners_->Start(file); !started.ok()) return {started.error()};
    return {};
  }

  void ShowStatus() {
    if (manager_.present() && !exit_code_) manager_.SetStatus(Summary(agent_));
  }

  void OnChange() {
    ShowStatus();
    if (exit_code_ || (announced_ready_ && !options_.once)) return;
    const AgentHealth health = agent_.health();
    if (options_.once) {
      const bool calls = options_.calls_ended && health.ready();
      if (calls && !options_.calls_ended(agent_)) return;
      const Errors problems = calls ? Errors() : agent_.roles().health().problems;
      if (!problems.empty()) return Abandon(problems);
      if (!health.ready()) return;
      // In either case, what was written is the last good configuration.
      const bool outdated = agent_.engine().Status().outdated;
      if (outdated)
        logger_.Error("saved state was used in place of a source",
                      {{"error", ToString(ForAnyone(health.problems))}});
      Stop(health.rejected || outdated ? ExitCode::kFailed : ExitCode::kOk);
    } else if (health.ready()) {
      announced_ready_ = true;
      logger_.Info("ready", {{"degraded", health.degraded()}});
      // A refusal that was saved is not found anew, so nothing else in this run's log tells of it.
      if (!health.problems.empty()) {
        logger_.Warn("not all is well at the start; see `hotconf status`",
                     {{"problems", health.problems.size()},
                      {"first", ForAnyone(health.problems.front()).ToString()}});
      }
      manager_.Ready();
    }
  }

  void Reload() {
    if (exit_code_ || options_.once) return;
    logger_.Info("SIGHUP: reading the agent file and every source again");
    // Before the agent is ready, the READY=1 that ends a reload would say that it is.
    if (!announced_ready_) return agent_.Reload(nullptr);
    ++reloads_;
    manager_.Reloading();
    agent_.Reload([this](const ReloadOutcome&) { OnReloaded(); });
  }

  // Also after a rejection: the service goes on, with the configuration that it had.
  void OnReloaded() {
    if (--reloads_ > 0 || exit_code_) return;
    ShowStatus();
    manager_.Ready();
  }

  void OnStopSignal() {
    stream_.Hurry();
    if (exit_code_) return loop_.Stop();  // Asked twice: wait no longer.
    logger_.Info("stopping");
    Stop(options_.once ? ExitCode::kFailed : ExitCode::kOk);
  }

  void LogFailure(const Errors& errors) const {
    for (const Error& error : ForAnyone(errors))
      logger_.Error("cannot start", {{"error", error.ToString()}});
  }

  void Abandon(const Errors& errors) {
    if (exit_code_) return;
    LogFailure(errors);
    Stop(ExitCode::kFailed);
  }

  void Stop(ExitCode code) {
    exit_code_ = code;
    if (child_) stream_.Hurry();
    manager_.SetStatus("stopping");
    manager_.Stopping();
    agent_.Stop([this] {
      if (!listeners_) return loop_.Stop();
      listeners_->Stop([this] { loop_.Stop(); });
    });
  }

  LogStream& stream_;
  Log& log_;
  Logger logger_;
  const DaemonOptions& options_;
  std::optional<ExitCode> exit_code_;  // Set once it is stopping.
  bool announced_ready_ = false;
  int reloads_ = 0;  // Those that the service manager has been told of, and that have not ended.
  Loop loop_;
  ServiceManager manager_;
  SignalWatch hangup_;
  SignalWatch terminate_;
  SignalWatch interrupt_;
  Timer once_deadline_{loop_};
  SignalInbox inbox_;  // With a child, in place of those three.
  std::unique_ptr<child::Supervisor> child_;
  Agent agent_;
  std::unique_ptr<admin::Listeners> listeners_;
};

}  // namespace

ExitCode RunDaemon(LogStream& stream, const DaemonOptions& options) {
  if (options.program.empty()) RaiseDescriptorLimit();  // A program would inherit it.
  return Daemon(stream, options).Run();
}

}  // namespace hotconf
