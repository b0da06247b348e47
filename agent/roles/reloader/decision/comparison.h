// Holds what a workload's pods have against what its sources hold now. Pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/roles/reloader/decision/facts.h"
#include "agent/roles/reloader/decision/settings.h"

namespace hotconf::reloader {

struct Standing {
  const SourceFacts* source = nullptr;
  Baseline had;          // What the pods have.
  Baseline has;          // What new pods would have.
  bool changed = false;  // It is followed, and differs in anything.
  bool stale = false;    // It differs in what takes a restart.
};

struct Comparison {
  std::optional<Question> question;  // If there is one, the rest is of no use.
  std::vector<Standing> standings;   // Of the watched sources that it references or names.
  // With a schema: why new pods must not be started on what the sources hold, or why that cannot be
  // told. Safe to show.
  std::vector<std::string> refusals;
  std::optional<Error> unjudged;
};

// `record` is null unless it is of this very object.
Comparison Compare(const Facts& facts, const Record* record, const Settings& settings);

}  // namespace hotconf::reloader
