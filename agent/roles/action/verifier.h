#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "agent/roles/action/action.h"
#include "agent/roles/action/caller.h"
#include "base/core/result.h"
#include "base/loop/timer.h"

namespace hotconf::notify {

struct VerifyOptions {
  Action probe;
  Duration timeout = std::chrono::seconds(30);  // To come to succeed.
  Duration hold{};                              // To keep succeeding after that.
  Duration interval = std::chrono::milliseconds(500);
};

// Probes a program until it has shown itself healthy or not. Loop thread only.
class Verifier {
 public:
  using Done = std::function<void(const Result<void>&)>;

  // `options` must outlive it.
  Verifier(const Means& means, const VerifyOptions& options)
      : options_(options), wait_(means.loop), caller_(means, options.probe) {}

  // Starts afresh. The first probe comes after one interval, since a program that has only just
  // been signalled still answers from its old configuration. `done` may start again.
  void Start(Occasion occasion, Done done);
  void Cancel();
  bool busy() const { return done_ != nullptr; }

 private:
  using Clock = std::chrono::steady_clock;

  void ProbeLater();
  void Judge(const Outcome& outcome);

  const VerifyOptions& options_;
  Occasion occasion_;
  Done done_;
  Clock::time_point started_;
  std::optional<Clock::time_point> healthy_since_;
  Timer wait_;
  Caller caller_;
};

}  // namespace hotconf::notify
