#pragma once

#include <memory>
#include <vector>

#include "agent/engine/reload/journal.h"
#include "base/core/log.h"
#include "base/kube/events.h"

namespace hotconf {

void WarnOfHold(const Logger& logger, const Hold& hold);

// Tells people how an attempt went: in the log, and as Events on the objects concerned. Several of
// its lines are YuniKorn's, word for word, and so say "configmap" of any source. Loop thread only.
class Announcer {
 public:
  Announcer(Log& log, RulesPtr rules) : log_(log), rules_(std::move(rules)) {}

  // Their schema names the logger.
  void set_rules(RulesPtr rules) { rules_ = std::move(rules); }
  // Until this is called there are no Events.
  void WriteEventsTo(kube::Client& client);

  void Passed(Trigger trigger, const VerdictOutput& result, const Journal::News& news);
  // `first` if no snapshot of this process came before it.
  void InForce(const Snapshot& snapshot, const std::vector<Change>& changes, bool first);
  void Rejected(const VerdictOutput& result);
  // A reload has failed before any verdict.
  void Refused(const Errors& errors);
  // A source has changed while hot refresh is off.
  void ChangeIgnored();

 private:
  Logger logger() const { return log_.Get(rules_->schema.logger); }
  void Warnings(const Errors& warnings);
  void Holds(const Snapshot& snapshot);
  // `contents` hold the entries that the errors name.
  void Faults(const Errors& errors, const std::vector<SourceContent>& contents);
  void RecordEvent(const Origin& origin, std::string_view reason, std::string_view note);

  Log& log_;
  RulesPtr rules_;
  std::unique_ptr<kube::EventRecorder> events_;
};

}  // namespace hotconf
