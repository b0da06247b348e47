#include "agent/cli/commands/wait_delivery.h"

#include <fmt/core.h>

#include "agent/cli/commands/show.h"
#include "agent/role/output_status.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf {
namespace {

OutputState StateOfOutput(const Json& output) {
  return OutputStateNamed(JsonText(output, {"state"})).value_or(OutputState::kWaiting);
}

std::string Undelivered(const Json& output) {
  const std::string error = JsonText(output, {"lastError"});
  return fmt::format("the output {} is not delivered: {}", JsonText(output, {"name"}),
                     error.empty() ? "it is " + JsonText(output, {"state"}) : error);
}

// `delivery` is null without that role.
WaitProgress TowardsStaticPods(const Json& delivery) {
  const std::string state = JsonText(delivery, {"state"});
  if (delivery.is_null() || state == "delivered") return {ExitCode::kOk};
  return {state == "failed" ? std::optional(ExitCode::kFailed) : std::nullopt,
          JsonText(delivery, {"reason"})};
}

}  // namespace

std::optional<WaitProgress> StoppedRollout(const Json& source) {
  const Json& halt = JsonAt(source, {"rollout", "halt"});
  const std::string state = JsonText(source, {"rollout", "state"});
  const std::string change = "the newest content of " + JsonText(source, {"name"});
  if (!halt.is_null()) {
    return WaitProgress{ExitCode::kFailed,
                        fmt::format("{} is halted by {}: {}", change, JsonText(halt, {"node"}),
                                    JsonText(halt, {"reason"}))};
  }
  if (state == "undone") return WaitProgress{ExitCode::kFailed, change + " is undone"};
  if (state == "failed") return WaitProgress{ExitCode::kFailed, change + " has failed here"};
  return std::nullopt;
}

WaitProgress TowardsNewestEdit(const Json& status) {
  if (JsonAt(status, {"pin", "overtaken"}) == true) {
    return {ExitCode::kFailed, "a rollback keeps the newest edit out; `hotconf resume` ends it"};
  }
  bool kept_out = !status["lastError"].is_null();
  for (const Json& source : status["sources"]) {
    const std::string name = JsonText(source, {"name"});
    if (source["state"] == "stale")
      return {std::nullopt, name + ": " + JsonText(source, {"error"})};
    if (std::optional<WaitProgress> stopped = StoppedRollout(source)) return *stopped;
    kept_out = kept_out || source["state"] == "missing";
    if (JsonAt(source, {"waiting"}) == true)
      return {std::nullopt, "a change of " + name + " is waiting"};
    for (const Json& object : source["objects"]) {
      kept_out = kept_out || object["state"] == "rejected";
    }
  }
  if (!kept_out) return {ExitCode::kOk};
  const Json& faults =
      status["lastError"].is_null() ? status["problems"] : status["lastError"]["errors"];
  return {ExitCode::kFailed, "the newest edit is not in force: " + ToString(ErrorsIn(faults))};
}

WaitProgress TowardsDelivery(const Json& status) {
  std::vector<WaitProgress> parts;
  for (const Json& output : status["outputs"]) {
    parts.push_back({ExitCodeOf(StateOfOutput(output)), Undelivered(output)});
  }
  parts.push_back(TowardsStaticPods(JsonAt(status, {"staticPods", "delivery"})));
  return Worst(parts);
}

WaitProgress TowardsPlacement(const Json& status) {
  std::vector<WaitProgress> parts;
  for (const Json& output : status["outputs"]) {
    if (output["placing"] == true) {
      parts.push_back({std::nullopt, Undelivered(output)});
    } else if (StateOfOutput(output) == OutputState::kRefused) {
      parts.push_back({ExitCode::kFailed, Undelivered(output)});
    }
  }
  return Worst(parts);
}

WaitProgress TowardsFiles(const Json& status) {
  std::vector<WaitProgress> parts = {TowardsPlacement(status)};
  for (const Json& output : status["outputs"]) {
    if (output["placing"] == false && output["hasNewest"] == false) {
      parts.push_back({ExitCode::kFailed, Undelivered(output)});
    }
  }
  return Worst(parts);
}

WaitProgress TowardsRestart(const Json& holds) {
  std::vector<std::string> keys;
  for (const Json& hold : holds) {
    if (JsonAt(hold, {"restarting"}) != true) keys.push_back(hold["key"]);
  }
  if (!keys.empty()) return {ExitCode::kRestartNeeded, "needs a restart for " + Join(keys, ", ")};
  if (!holds.empty()) return {std::nullopt, "is waiting for an output's restart"};
  return {ExitCode::kOk};
}

}  // namespace hotconf
