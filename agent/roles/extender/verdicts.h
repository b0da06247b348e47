#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "agent/roles/scheduling/evaluation.h"

namespace hotconf::extender {

// The filter's word on all the nodes of one request. It borrows from the evaluation and the nodes.
struct Verdicts {
  // The nodes that one policy objects to, or would if it were not under audit.
  struct Count {
    scheduling::Objection first;
    std::string_view first_node;
    size_t nodes = 0;
  };

  static Verdicts Of(const scheduling::Evaluation& evaluation,
                     std::span<const scheduling::Candidate> nodes);

  std::vector<std::optional<scheduling::Objection>> refusals;  // For each node; none if it passes.
  size_t passed = 0;
  std::vector<Count> counts;
};

}  // namespace hotconf::extender
