#include "agent/child/life.h"

#include <algorithm>
#include <csignal>

#include "base/process/supervised.h"

namespace hotconf::child {
namespace {

using Phase = Life::Phase;

void On(Life& life, const Configured&, TimePoint) { life.configured = true; }

void On(Life& life, const RestartAsked& asked, TimePoint now) {
  if (life.phase != Phase::kRunning) return;  // The start that is to come will do.
  if (!life.restart) life.since = now;
  life.restart = std::max(life.restart.value_or(Duration::zero()), asked.kill_after);
}

void On(Life& life, const StopAsked& asked, TimePoint now) {
  if (life.phase == Phase::kWaiting) {
    life.phase = Phase::kOver;
    life.exit_code = ExitCodeOfSignal(asked.signal);
  } else if (asked.signal == SIGTERM || life.phase == Phase::kStopping) {
    life.leaving = true;
  } else {
    life.interrupted_until = now + kInterruptSpan;
  }
}

void On(Life& life, const Ended& ended, TimePoint now) {
  life.died = IsDeath(life, ended.code, now);
  const bool again = life.died ? ended.undoing : life.phase == Phase::kStopping && !life.leaving;
  life.phase = again ? Phase::kWaiting : Phase::kOver;
  life.since = now;
  life.exit_code = ended.code;
  life.restart.reset();
  life.kill_at.reset();
}

void On(Life& life, Step step, TimePoint now) {
  switch (step) {
    case Step::kStart:
      life.phase = Phase::kRunning;
      ++life.starts;
      return;
    case Step::kTerminate:
      life.phase = Phase::kStopping;
      life.kill_at = now + life.restart.value();
      return;
    case Step::kKill:
      return life.kill_at.reset();
    case Step::kGiveUp:
      life.phase = Phase::kOver;
  }
}

Work At(TimePoint time, Step step, TimePoint now) {
  return time <= now ? Work{.step = step} : Work{.wake = time};
}

}  // namespace

void Apply(Life& life, const Event& event, TimePoint now) {
  if (life.phase == Phase::kOver) return;
  std::visit([&](const auto& fact) { On(life, fact, now); }, event);
}

Work Next(const Life& life, Inputs inputs, TimePoint now) {
  const TimePoint calm = inputs == Inputs::kSettled ? now : life.since + kChangePatience;
  switch (life.phase) {
    case Phase::kWaiting:
      if (life.configured && inputs != Inputs::kUnfit) return At(calm, Step::kStart, now);
      return life.died ? At(life.since + kUndoPatience, Step::kGiveUp, now) : Work{};
    case Phase::kRunning:
      // It is not stopped until there is something to start it with.
      if (!life.restart || life.leaving || inputs == Inputs::kUnfit) return {};
      return At(std::max(calm, life.interrupted_until), Step::kTerminate, now);
    case Phase::kStopping:
      return life.kill_at ? At(*life.kill_at, Step::kKill, now) : Work{};
    case Phase::kOver:
      break;
  }
  return {};
}

bool IsDeath(const Life& life, int code, TimePoint now) {
  return life.phase == Phase::kRunning && code != 0 && !life.leaving &&
         now >= life.interrupted_until;
}

bool IsServing(const Life& life) { return life.phase == Phase::kRunning && !life.leaving; }

bool IsUp(const Life& life) { return IsServing(life) && !life.restart; }

}  // namespace hotconf::child
