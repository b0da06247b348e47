// What one agent's /metrics says of some content. Pure.
#pragma once

#include <string>
#include <string_view>

namespace hotconf::fleet {

struct ContentGoal {
  std::string source;
  std::string digest;
  bool delivered = false;
};

struct PodReport {
  enum class State {
    kBehind,
    kHasIt,
    kExcluded,  // By the source's `when`, so it does not count.
    kHeld,      // It has the content, but a part of that needs a restart.
    kHalted,
  };

  State state = State::kBehind;
  std::string reason = "has not been asked yet";
};

PodReport ReadPodReport(std::string_view exposition, const ContentGoal& goal);

}  // namespace hotconf::fleet
