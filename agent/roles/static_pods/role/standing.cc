#include "agent/roles/static_pods/role/standing.h"

#include <fmt/core.h>

#include <optional>
#include <vector>

#include "agent/roles/static_pods/role/decision.h"
#include "base/core/text.h"

namespace hotconf::staticpods {
namespace {

// The holder is left out: that a change waits for its turn is no problem.
Errors OtherNodesInTheWay(const NodeState& state) {
  const std::vector<const ComponentStatus*> changes = Changes(state);
  if (!state.shared || changes.empty()) return {};
  const LeaseMemory& known = state.shared->memory;
  Errors errors;
  for (const std::string& name :
       NodesInTheWay(known.roll, state.node, StakeOf(state, *changes.front()))) {
    if (name == known.holder) continue;
    const Member& member = known.roll.members.at(name);
    errors.push_back({fmt::format(
        "no change starts while {0} {1}. Mend it, or if the cluster can spare a node run hotconf "
        "static-pods clear-turn --holder {0}",
        name,
        member.busy ? "is in the middle of one"
                    : "fails the probes of " + Join(member.down, ", "))});
  }
  return errors;
}

Progress ProgressOfComponent(const NodeState& state, const ComponentStatus& status) {
  const auto say = [&](Progress::State verdict, std::string_view words) {
    return Progress{verdict, fmt::format("the static pod {} {}", status.component, words)};
  };
  if (const std::optional<halt::Halt> halt = state.HaltOf(status)) {
    return say(Progress::State::kFailed, "is " + halt->ToString());
  }
  if (const Errors problems = ProblemsOf(status); !problems.empty()) {
    return say(Progress::State::kFailed, "is blocked: " + ToString(problems));
  }
  if (status.lacks_base) return say(Progress::State::kFailed, "has no manifest to change");
  const ComponentState word = StateOf(state, status);
  if (word != ComponentState::kCurrent && word != ComponentState::kAbsent) {
    return say(Progress::State::kWaiting,
               fmt::format("is {}", kComponentStateNames.at(static_cast<size_t>(word))));
  }
  if (!state.freshly_probed()) return say(Progress::State::kWaiting, "is being probed");
  if (state.HealthOf(status.component) != Health::kUp) {
    return say(Progress::State::kWaiting, "is not healthy");
  }
  return {};
}

}  // namespace

ComponentState StateOf(const NodeState& state, const ComponentStatus& status) {
  if (status.pending) {
    return status.pending->restoring ? ComponentState::kRestoring : ComponentState::kVerifying;
  }
  if (!ProblemsOf(status).empty()) return ComponentState::kBlocked;
  if (status.differs && state.HaltOf(status)) return ComponentState::kHalted;
  if (status.differs || status.digest.empty()) return ComponentState::kWaiting;
  return status.exists ? ComponentState::kCurrent : ComponentState::kAbsent;
}

Errors ProblemsOf(const ComponentStatus& status) {
  Errors problems = status.problems;
  if (IsInconclusive(status)) {
    problems.push_back(
        Error{"the change failed, but this node was ill before it; it is tried "
              "again once every component passes its probes"}
            .In(status.component));
  }
  return problems;
}

Errors ProblemsOf(const NodeState& state) {
  Errors problems = OtherNodesInTheWay(state);
  for (const ComponentStatus& status : state.components) {
    const Errors own = ProblemsOf(status);
    problems.insert(problems.end(), own.begin(), own.end());
    if (const std::optional<halt::Halt> halt = state.HaltOf(status); halt && status.differs) {
      problems.push_back(
          Error{fmt::format("{}. Edit the configuration, or to try it again run hotconf {}",
                            halt->ToString(), state.shared ? "static-pods clear-halts" : "reload")}
              .In(status.component));
    }
    if (status.pending && status.pending->restoring) {
      problems.push_back(Error{"its previous manifest is restored, but it is not healthy yet"}.In(
          status.component));
    }
  }
  return problems;
}

Errors IllnessOf(const NodeState& state) {
  Errors problems;
  for (const std::string& component : state.Down()) {
    problems.push_back(Error{state.HealthOf(component) == Health::kRising
                                 ? "has only just passed its probes again"
                                 : "fails its probes"}
                           .In(component));
  }
  return problems;
}

Progress ProgressOf(const NodeState& state) {
  Progress worst;
  for (const ComponentStatus& status : state.components) {
    if (Progress one = ProgressOfComponent(state, status); one.state > worst.state) worst = one;
  }
  const Errors others = OtherNodesInTheWay(state);
  if (worst.state == Progress::State::kWaiting && !others.empty()) worst.reason = ToString(others);
  return worst;
}

}  // namespace hotconf::staticpods
