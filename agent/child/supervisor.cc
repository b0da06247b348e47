#include "agent/child/supervisor.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/process/process_facts.h"

namespace hotconf::child {
namespace {

// As a shell has them.
constexpr int kNotExecutable = 126;
constexpr int kNoSuchProgram = 127;

TimePoint Now() { return std::chrono::steady_clock::now(); }

void Answer(std::vector<Supervisor::Waiter>& waiters, bool up) {
  for (const Supervisor::Waiter& waiter : std::exchange(waiters, {})) waiter(up);
}

}  // namespace

Supervisor::Supervisor(Loop& loop, Logger logger, std::vector<std::string> arguments, Calls calls)
    : loop_(loop),
      logger_(logger),
      arguments_(std::move(arguments)),
      calls_(std::move(calls)),
      timer_(loop),
      reaper_(loop) {}

void Supervisor::Relay(int signal, bool from_terminal) {
  if (signal == SIGTERM || signal == SIGINT || signal == SIGQUIT) Handle(StopAsked{signal});
  if (!process_) return;
  if (signal == SIGHUP) {
    // It is hotconf's own word for a reload, and must not end a program that has no use for it.
    const ProcessFacts facts = FactsOf(process_->listed_pid());
    if (((facts.caught | facts.blocked) & SignalBit(SIGHUP)) == 0) return;
  } else if (from_terminal && process_->shares_our_group()) {
    return;
  }
  process_->Signal(signal);
}

void Supervisor::Attach(const std::shared_ptr<const Supplier>& supplier) {
  std::erase_if(suppliers_, [](const auto& earlier) { return earlier.expired(); });
  suppliers_.push_back(supplier);
}

// In a later turn of the loop, by when every supplier has heard of the same snapshot.
void Supervisor::Reconsider() {
  timer_.Start({}, [this] { Advance(); });
}

void Supervisor::AwaitUp(Waiter waiter) {
  awaiting_up_.push_back(std::move(waiter));
  Reconsider();
}

void Supervisor::AwaitStart(Waiter waiter) {
  awaiting_start_.push_back(std::move(waiter));
  Reconsider();
}

void Supervisor::Handle(const Event& event) {
  Apply(life_, event, Now());
  Reconsider();
}

void Supervisor::Advance() {
  Inputs inputs = Inputs::kSettled;
  ForEachSupplier([&](const Supplier& supplier) { inputs = std::min(inputs, supplier.inputs()); });
  const Work work = Next(life_, inputs, Now());
  if (work.wake) timer_.Start(*work.wake - Now(), [this] { Advance(); });
  if (work.step) Take(*work.step);

  const bool over = life_.phase == Life::Phase::kOver;
  if (over && calls_.over) std::exchange(calls_.over, nullptr)(life_.exit_code);
  if (std::exchange(was_serving_, IsServing(life_)) != IsServing(life_)) calls_.changed();
  if (!IsUp(life_) && !over) return;
  // After a stall, the loop runs its timers before it hears of a death.
  if (process_ && process_->HasEnded()) return;
  Answer(awaiting_up_, !over);
  Answer(awaiting_start_, !over);
}

void Supervisor::Take(Step step) {
  Handle(step);
  switch (step) {
    case Step::kStart:
      return Start();
    case Step::kTerminate:
      logger_.Info("restarting the program", {{"pid", process_->pid()}});
      process_->Signal(SIGTERM);
      return ForEachSupplier([](const Supplier& supplier) { supplier.on_restart(); });
    case Step::kKill:
      logger_.Warn("the program has not stopped in time, and is killed",
                   {{"pid", process_->pid()}});
      return process_->Signal(SIGKILL);
    case Step::kGiveUp:
      logger_.Error("the program's earlier files are not back, so it is not started again");
  }
}

void Supervisor::Start() {
  started_with_ = variables_;
  Result<std::unique_ptr<Supervised>> started =
      Supervised::Start(loop_, arguments_, variables_, [this](const ProcessResult& result) {
        OnEnded(result.signal != 0 ? ExitCodeOfSignal(result.signal) : result.exit_code,
                result.Ending());
      });
  if (!started.ok()) {
    const Error& error = started.error();
    return OnEnded(error.code == ErrorCode::kNotFound ? kNoSuchProgram : kNotExecutable,
                   "did not start: " + error.message);
  }
  process_ = *std::move(started);
  // Its arguments may hold a secret.
  logger_.Info("program started", {{"program", arguments_.front()}, {"pid", process_->pid()}});
  ForEachSupplier([](const Supplier& supplier) { supplier.on_restart(); });
}

void Supervisor::OnEnded(int code, const std::string& how) {
  process_.reset();
  const std::string what = "the program " + how;
  const TimePoint now = Now();
  const bool death = IsDeath(life_, code, now);
  death ? logger_.Error(what) : logger_.Info(what);
  bool undoing = false;
  // Those who come to wait from here on do so for the next start.
  std::vector<Waiter> let_down;
  if (death) {
    let_down.swap(awaiting_start_);
    ForEachSupplier([&](const Supplier& supplier) { undoing |= supplier.on_death(what); });
    if (!undoing) ForEachSupplier([](const Supplier& supplier) { supplier.on_last_death(); });
  }
  Apply(life_, Ended{code, undoing}, now);
  Reconsider();
  if (undoing) logger_.Warn("a change is undone, and the program will be started again");
  Answer(let_down, false);
}

void Supervisor::ForEachSupplier(const std::function<void(const Supplier&)>& visit) const {
  for (const std::weak_ptr<const Supplier>& attached : suppliers_) {
    if (const std::shared_ptr<const Supplier> supplier = attached.lock()) visit(*supplier);
  }
}

}  // namespace hotconf::child
