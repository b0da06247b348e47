#pragma once

#include <memory>
#include <vector>

#include "agent/engine/reload/supply.h"
#include "base/core/log.h"
#include "base/kube/events.h"

namespace hotconf {

// For the log and the history: a thousand errors say no more than the first hundred. `status` has
// them all.
inline constexpr size_t kMaxFindingsKept = 100;

void WarnOfHold(const Logger& logger, const Hold& hold);

// Tells people how an attempt went: in the log, and as Events on the objects concerned. Loop
// thread only.
class Announcer {
 public:
  explicit Announcer(Log& log) : log_(log) {}

  // Until this is called there are no Events.
  void WriteEventsTo(kube::Client& client);

  // `supplies` must be parsed; they hold the entries that the errors name.
  void Rejected(const Rules& rules, const Errors& errors, const std::vector<Supply>& supplies);
  void SetAside(const Rules& rules, const Errors& errors, const std::vector<Supply>& supplies);
  void Warnings(const Rules& rules, const Errors& warnings);
  void Holds(const Snapshot& snapshot);
  void InForce(const Snapshot& snapshot, size_t changed_keys);

 private:
  void RecordEvent(const Origin& origin, std::string_view reason, std::string_view note);
  void Faults(const Rules& rules, const Errors& errors, const std::vector<Supply>& supplies);

  Log& log_;
  std::unique_ptr<kube::EventRecorder> events_;
};

}  // namespace hotconf
