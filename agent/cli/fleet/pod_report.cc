#include "agent/cli/fleet/pod_report.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include "agent/cli/fleet/exposition.h"
#include "agent/role/output_status.h"
#include "agent/role/source_standing.h"
#include "base/core/time.h"

namespace hotconf::fleet {
namespace {

using State = PodReport::State;

// An output that may take entries from the source.
struct OutputReport {
  std::string name;
  OutputState state = OutputState::kWaiting;
  SourceStanding standing = SourceStanding::kLacking;

  bool on_its_way() const { return !ExitCodeOf(state) && state != OutputState::kFailing; }
};

std::vector<OutputReport> OutputsIn(const Exposition& metrics) {
  std::vector<OutputReport> outputs;
  for (const Sample& state : metrics.All("hotconf_output_state")) {
    const std::string name = state.Label("output");
    const Sample* standing = metrics.Find("hotconf_output_source_info", "output", name);
    if (state.value == 0 || standing == nullptr) continue;
    outputs.push_back(
        {name, OutputStateNamed(state.Label("state")).value_or(OutputState::kWaiting),
         SourceStandingNamed(standing->Label("state")).value_or(SourceStanding::kLacking)});
  }
  return outputs;
}

bool HasObjects(const Exposition& metrics, std::string_view state) {
  return metrics.IsSet("hotconf_source_objects", "state", state);
}

bool HasVersions(const Exposition& metrics, std::string_view label, const ContentGoal& goal) {
  const Sample* versions = metrics.Find("hotconf_source_versions_info");
  return versions != nullptr && goal.versions.contains(versions->Label(label));
}

// `rollout`, here and below, is null unless it is of the goal's content.
bool IsInForce(const Exposition& metrics, const Sample& source, const Sample* rollout,
               const ContentGoal& goal) {
  if (metrics.IsSet("hotconf_pinned") || !metrics.IsSet("hotconf_generation")) return false;
  if (!goal.digest.empty() && source.Label("digest") == goal.digest) return true;
  if (rollout != nullptr)
    return rollout->Label("state") == "current" && !HasObjects(metrics, "rejected");
  return HasVersions(metrics, "in_force", goal);
}

bool IsInvalidThere(const Exposition& metrics, const Sample* rollout, const ContentGoal& goal) {
  const Sample* versions = metrics.Find("hotconf_source_versions_info");
  const bool at_fault = versions != nullptr && !versions->Label("rejected").empty();
  const bool judged = rollout != nullptr &&
                      (rollout->Label("state") == "due" || rollout->Label("state") == "current");
  return at_fault && (judged || HasVersions(metrics, "rejected", goal));
}

std::string WhyBehind(const Exposition& metrics, const Sample& source, const Sample* rollout) {
  if (metrics.IsSet("hotconf_pinned")) return "is pinned by a rollback";
  if (rollout != nullptr && rollout->Label("state") == "blocked") {
    return "cannot read the Lease or its Node";
  }
  if (const Sample* due = metrics.Find("hotconf_rollout_due_timestamp_seconds");
      rollout != nullptr && due != nullptr && due->value > 0 && due->value < 9e9) {
    const WallTime time(std::chrono::seconds(static_cast<int64_t>(due->value)));
    return "waits for its wave, due at " + FormatTime(time, 0);
  }
  if (HasObjects(metrics, "rejected")) return "has rejected the source's newest content";
  if (rollout != nullptr) return "has its rollout as " + rollout->Label("state");
  if (source.Label("state") != "current") return "has the source as " + source.Label("state");
  if (!source.Label("digest").empty()) return "has " + source.Label("digest");
  return "does not show that content; one with secrets is named by -c FILE, or by its rollout's "
         "digest";
}

// Nothing if the output is not in the way.
std::optional<std::string> WhyWaitFor(const OutputReport& output, bool delivered, bool held) {
  if (output.standing == SourceStanding::kLacking)
    return "does not have it in the output " + output.name;
  if (output.standing == SourceStanding::kBlocked) {
    return "does not have it in the output " + output.name + ", where an earlier change has failed";
  }
  // An output's own restart may yet end the hold.
  if (output.standing == SourceStanding::kInPlace && (delivered || (held && output.on_its_way()))) {
    return "has not delivered the output " + output.name;
  }
  return std::nullopt;
}

// Of a pod that has the content in force.
PodReport ReportOfOutputs(const Exposition& metrics, bool delivered) {
  if (metrics.All("hotconf_output_sources").size() !=
      metrics.All("hotconf_output_delivered").size()) {
    return {State::kBehind, "does not say what its outputs have; its hotconf is too old"};
  }
  const std::vector<OutputReport> outputs = OutputsIn(metrics);
  const auto rejecting =
      std::ranges::find(outputs, SourceStanding::kRejected, &OutputReport::standing);
  if (rejecting != outputs.end()) {
    const std::string what = rejecting->state == OutputState::kRefused  ? "has refused it"
                             : rejecting->state == OutputState::kUndone ? "has undone it"
                                                                        : "has seen it fail";
    return {State::kRejected, what + " in the output " + rejecting->name};
  }
  const bool held = HasObjects(metrics, "held");
  for (const OutputReport& output : outputs) {
    if (const auto why = WhyWaitFor(output, delivered, held)) return {State::kBehind, *why};
  }
  if (delivered && metrics.IsSet("hotconf_static_pod_delivery", "state", "failed"))
    return {State::kRejected, "has a static pod whose change is halted or blocked"};
  if (delivered && metrics.IsSet("hotconf_static_pod_delivery", "state", "waiting"))
    return {State::kBehind, "has not confirmed its static pods"};
  if (held) return {State::kHeld, "holds a key, and needs a restart"};
  return {State::kHasIt, "has it"};
}

}  // namespace

PodReport ReadPodReport(std::string_view exposition, const ContentGoal& goal) {
  const Exposition metrics(exposition, goal.source);
  const Sample* source = metrics.Find("hotconf_source_info");
  if (source == nullptr) return {State::kBehind, "has no source named " + goal.source};
  if (source->Label("state") == "excluded") return {State::kExcluded, "does not use the source"};
  const Sample* rollout =
      goal.digest.empty() ? nullptr : metrics.Find("hotconf_rollout_info", "digest", goal.digest);
  if (rollout != nullptr && !rollout->Label("halted_by").empty()) {
    return {State::kHalted, "halted by " + rollout->Label("halted_by")};
  }
  if (IsInForce(metrics, *source, rollout, goal)) return ReportOfOutputs(metrics, goal.delivered);
  if (IsInvalidThere(metrics, rollout, goal))
    return {State::kRejected, "has rejected it as invalid"};
  return {State::kBehind, WhyBehind(metrics, *source, rollout)};
}

}  // namespace hotconf::fleet
