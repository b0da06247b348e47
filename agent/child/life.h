// The life of the program that `hotconf exec` runs, as one value and pure functions.
//
//   waiting -> running -> stopping -+      for a restart
//      ^          |                 |
//      +----------+-----------------+      or once a change that it died of has been undone
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <variant>

#include "base/core/time.h"

namespace hotconf::child {

using TimePoint = std::chrono::steady_clock::time_point;

// How long a restart waits for changes that are on their way, so that one will do for all.
inline constexpr Duration kChangePatience = std::chrono::seconds(10);
// How long a program that has died waits for its earlier files.
inline constexpr Duration kUndoPatience = std::chrono::minutes(1);
// How long SIGINT or SIGQUIT is taken as the cause of an ending. Many programs live through them.
inline constexpr Duration kInterruptSpan = std::chrono::seconds(10);

// Of what the program reads. Worst first.
enum class Inputs { kUnfit, kChanging, kSettled };

struct Life {
  enum class Phase { kWaiting, kRunning, kStopping, kOver };

  Phase phase = Phase::kWaiting;
  TimePoint since;  // Of the wait, or of the wish for a restart.
  bool configured = false;
  uint64_t starts = 0;
  std::optional<Duration> restart;  // One is owed, with this long to stop.
  std::optional<TimePoint> kill_at;
  bool leaving = false;  // Its next ending is the last.
  TimePoint interrupted_until;
  bool died = false;  // It is waiting because of that.
  int exit_code = 0;  // hotconf's own, once it is over.
};

// The first configuration is in force.
struct Configured {};
struct RestartAsked {
  Duration kill_after{};
};
// hotconf has got SIGTERM, SIGINT or SIGQUIT.
struct StopAsked {
  int signal = 0;
};
// Also one that could not be started has Ended.
struct Ended {
  int code = 0;          // As a shell gives it.
  bool undoing = false;  // A change that may have caused it is being taken back.
};
enum class Step { kStart, kTerminate, kKill, kGiveUp };

// A Step is applied as it is taken.
using Event = std::variant<Configured, RestartAsked, StopAsked, Ended, Step>;

struct Work {
  std::optional<Step> step;
  std::optional<TimePoint> wake;  // When to ask again, if nothing happens before.
};

void Apply(Life& life, const Event& event, TimePoint now);
Work Next(const Life& life, Inputs inputs, TimePoint now);

// Whether to end with `code` now is a death, which nobody asked for and which is no success.
bool IsDeath(const Life& life, int code, TimePoint now);
// Whether it runs, and has not been told to stop.
bool IsServing(const Life& life);
// The same, with no restart owed.
bool IsUp(const Life& life);

}  // namespace hotconf::child
