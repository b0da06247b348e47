// What one agent's /metrics says of some content. Pure.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace hotconf::fleet {

struct ContentGoal {
  std::string source;
  std::string digest;              // Of the content or its rollout. Empty if it has neither.
  std::set<std::string> versions;  // Each VersionsDigest() that is known to have that content.
  bool delivered = false;
};

struct PodReport {
  enum class State {
    kBehind,
    kHasIt,
    kExcluded,  // It does not count, as when the source's `when` leaves it out.
    kHeld,      // It has the content, but a part of that needs a restart.
    kHalted,
    kRejected,  // By its verdict, or refused or undone by an output.
  };

  State state = State::kBehind;
  std::string reason = "has not been asked yet";
};

PodReport ReadPodReport(std::string_view exposition, const ContentGoal& goal);

}  // namespace hotconf::fleet
