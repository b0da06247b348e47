#pragma once

#include <string>
#include <vector>

#include "agent/engine/reload/source_content.h"

namespace hotconf {

// An edit of a ConfigMap or Secret that has not been stored yet.
struct Proposal {
  ObjectPtr object;  // Of a deletion, only the id counts.
  Labels labels;
  bool deleted = false;
};

// The errors here include those that would only set an object aside.
struct Preview {
  bool watched = false;    // A source reads the object, now or after the edit. If not, that is all.
  bool complete = false;   // Every source had content, so this is what the agent would decide.
  bool was_valid = false;  // Without the edit, the sources pass the verdict.
  Errors introduced;       // The errors that the configuration has with the edit and not without.
  Errors remaining;        // Those that it has either way.
  Errors warnings;         // Those that come with the edit.
  std::vector<Hold> holds;  // The restart-only changes that come with it.
  // The same for nodes on which `when` leaves sources out, with only what is not said before.
  std::vector<Preview> elsewhere;
};

// Pure. Restart-only values are compared with `running`, or, if that is null or of generation 0,
// with what the contents give without the edit.
Preview PreviewProposal(const RulesPtr& rules, std::vector<SourceContent> contents,
                        const Snapshot* running, const Proposal& proposal,
                        const std::string& default_namespace);

// A cheap test of the same: Preview::watched.
bool IsWatched(const SourceContent& content, const Proposal& proposal,
               const std::string& default_namespace);

}  // namespace hotconf
