#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/child/life.h"
#include "base/core/log.h"
#include "base/loop/timer.h"
#include "base/process/reaper.h"
#include "base/process/supervised.h"

namespace hotconf::child {

using Variables = std::map<std::string, std::string>;

// What gives the program files or variables. No function may call the Supervisor's Attach().
struct Supplier {
  std::function<Inputs()> inputs;
  // The program is being stopped, or has been started, so its health says nothing for a while.
  std::function<void()> on_restart;
  // Returns whether a change that may have caused it is being taken back.
  std::function<bool(const std::string& how)> on_death;
  // No supplier had such a change, so the program will not be started again.
  std::function<void()> on_last_death;
};

// Drives the program's Life. Loop thread only. Destroying it kills the program.
class Supervisor {
 public:
  struct Calls {
    std::function<void()> changed;  // Of IsServing().
    std::function<void(int exit_code)> over;
  };
  // False if the wait was in vain. Never called from within the call that is given it.
  using Waiter = std::function<void(bool up)>;

  Supervisor(Loop& loop, Logger logger, std::vector<std::string> arguments, Calls calls);

  // The first configuration is in force, so the program may start when its inputs allow.
  void Begin() { Handle(Configured{}); }
  // Passes on a signal that hotconf got, unless the terminal has sent it to the program as well.
  void Relay(int signal, bool from_terminal);

  // `supplier` counts for as long as someone else holds it.
  void Attach(const std::shared_ptr<const Supplier>& supplier);
  // To be called when a supplier's inputs() may have changed.
  void Reconsider();
  // For the next start.
  void SetVariables(Variables variables) { variables_ = std::move(variables); }

  // Waits through restarts and deaths, until the program is up or it is all over.
  void AwaitUp(Waiter waiter);
  // The same, but a death ends the wait: what is to be undone may be waiting for the caller.
  void AwaitStart(Waiter waiter);
  // Any number of these make one restart.
  void Restart(Duration kill_after) { Handle(RestartAsked{kill_after}); }

  const Life& life() const { return life_; }
  // Null unless it has been started, and not yet been seen to end.
  const Supervised* process() const { return process_.get(); }
  // Whether it was last started with those of SetVariables().
  bool has_variables() const { return life_.starts > 0 && started_with_ == variables_; }

 private:
  void Handle(const Event& event);
  void Advance();
  void Take(Step step);
  void Start();
  void OnEnded(int code, const std::string& how);
  void ForEachSupplier(const std::function<void(const Supplier&)>& visit) const;

  Loop& loop_;
  const Logger logger_;
  const std::vector<std::string> arguments_;
  Calls calls_;
  Life life_;
  bool was_serving_ = false;
  Variables variables_;
  Variables started_with_;
  std::vector<std::weak_ptr<const Supplier>> suppliers_;
  std::vector<Waiter> awaiting_up_;
  std::vector<Waiter> awaiting_start_;
  Timer timer_;
  Reaper reaper_;
  std::unique_ptr<Supervised> process_;
};

}  // namespace hotconf::child
