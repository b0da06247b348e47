// As much of an output's settings as bears on what is to be done next.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/core/time.h"

namespace hotconf::delivery {

struct CallSettings {
  std::string id;  // Tells it from the output's other targets, and may be stored.
  std::string label;
  bool answers = true;  // Not so a signal or a rollout, whose effect comes later, if at all.
  bool on_start = true;
  int64_t attempts = 0;  // For each change. 0: no limit.
  Duration timeout = std::chrono::seconds(30);
  Duration first_retry = std::chrono::milliseconds(100);
  Duration longest_retry = std::chrono::seconds(5);
  bool blocking = true;  // Under `in_order`, later targets wait for its retries too.
  bool gathers = false;  // Of a restart: it waits for quiet, as the calls do.
};

struct VerifySettings {
  std::string label;
  bool uses_mark = false;
  Duration timeout = std::chrono::seconds(30);  // To come to succeed.
  Duration hold{};                              // To keep succeeding after that.
  Duration interval = std::chrono::milliseconds(500);
  Duration every = std::chrono::seconds(30);  // Once it has passed. Zero: never.
  // It only sees that the program has not ended, which is no evidence. Such a trial is short and
  // always ends, so changes take turns, and a death is put down to the right one.
  bool survival_only = false;
};

struct Pace {
  // A change within `quiet` of the last is announced after that much quiet, or `max_delay`.
  Duration quiet = std::chrono::milliseconds(250);
  Duration max_delay = std::chrono::seconds(2);
  bool eager = true;  // If not, the first change after a quiet spell waits too.
  Duration recheck = std::chrono::minutes(1);       // Content that `check` refused. Zero: never.
  Duration linger = std::chrono::seconds(2);        // How long a replaced set stays for readers.
  Duration repair_after = std::chrono::seconds(1);  // From a sign of change in the folder.
  Duration repair_every = std::chrono::minutes(1);  // Without one.
  Duration write_retry = std::chrono::seconds(5);   // The longest wait after a failure.
};

struct Settings {
  bool folder = false;
  std::string check;  // Identifies the command, and may be stored. Empty if there is none.
  std::vector<CallSettings> notify;
  bool in_order = false;  // Each target waits until those before it have accepted or given up.
  std::optional<CallSettings> restart;
  std::optional<VerifySettings> verify;
  Pace pace;
  bool saves = false;  // There is somewhere to keep the record.
  bool once = false;   // Writes and checks, but calls and probes nobody.
  uint64_t seed = 0;   // Spreads the retries, so that a fleet does not act as one.

  bool checks() const { return !check.empty(); }
  // Whether a swap may have to be followed up after a crash by more than a call.
  bool gated() const { return checks() || verify || restart; }
};

}  // namespace hotconf::delivery
