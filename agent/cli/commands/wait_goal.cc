#include "agent/cli/commands/wait_goal.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "agent/cli/commands/show.h"
#include "agent/cli/commands/wait_delivery.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "config/value_type.h"

namespace hotconf {
namespace {

WaitProgress Reached() { return {ExitCode::kOk}; }
WaitProgress NotYet(std::string reason) { return {std::nullopt, std::move(reason)}; }

// Resource versions of one kind of object are decimal numbers that grow.
bool IsAtLeast(std::string_view version, std::string_view wanted) {
  return std::pair(version.size(), version) >= std::pair(wanted.size(), wanted);
}

std::string FaultsIn(const Json& errors) { return ToString(ErrorsIn(errors)); }

// Why a version that a newer one has since replaced was rejected, if it was.
std::optional<std::string> PastRejection(const ObjectId& id, const std::string& version,
                                         AdminClient& client) {
  const Result<Json> history = client.Send("GET", "/v1/history");
  if (!history.ok()) return std::nullopt;
  for (const Json& attempt : (*history)["attempts"]) {
    const bool about_it = std::ranges::any_of(attempt["objects"], [&](const Json& object) {
      return object["object"] == id.ToString() && object["version"] == version;
    });
    const bool at_fault = std::ranges::any_of(
        attempt["errors"], [&](const Json& error) { return error["source"] == id.ToString(); });
    if (about_it && at_fault) return FaultsIn(attempt["errors"]);
  }
  return std::nullopt;
}

// What `version`, or one that took its place, has changed to no effect.
std::vector<std::string> HiddenEdits(const Json& object, const std::string& version) {
  std::vector<std::string> edits;
  for (const Json& entry : JsonAt(object, {"hidden"})) {
    if (!IsAtLeast(JsonText(entry, {"editedIn"}), version)) continue;
    edits.push_back(
        fmt::format("{} is overridden by {}", JsonText(entry, {"key"}), JsonText(entry, {"by"})));
  }
  return edits;
}

// `object` is as one source reports it.
WaitProgress TowardsVersionOf(const Json& object, const WaitGoal& goal, const Json& status,
                              AdminClient& client) {
  const ObjectId id{goal.object->kind, object["namespace"], goal.object->name};
  const std::string name = fmt::format("version {} of {}", goal.version, id.ToString());
  const std::string seen = object["version"];
  const std::string in_force = object["versionInForce"];
  const std::string state = object["state"];
  if (!IsAtLeast(seen, goal.version)) return NotYet("the agent has not seen " + name);
  if (seen != goal.version && in_force != goal.version) {
    if (const auto faults = PastRejection(id, goal.version, client)) {
      return {ExitCode::kFailed, name + " was rejected: " + *faults};
    }
  }
  if (const auto hidden = HiddenEdits(object, goal.version); !hidden.empty()) {
    return {ExitCode::kFailed, name + " is valid, but " + Join(hidden, ", and ")};
  }
  if (state == "held") {
    WaitProgress restart = TowardsRestart(status["pendingRestart"]);
    restart.reason = name + " " + restart.reason;
    return restart;
  }
  if (IsAtLeast(in_force, goal.version)) return Reached();
  if (state != "rejected") return NotYet(name + " is " + state);
  const Json& rejection = status["lastError"];
  return {ExitCode::kFailed,
          name + " was rejected: " +
              FaultsIn(rejection.is_null() ? status["problems"] : rejection["errors"])};
}

// Several sources may read one object, each for other keys and with a verdict of its own.
WaitProgress TowardsVersion(const WaitGoal& goal, const Json& status, AdminClient& client) {
  if (!goal.object) return Reached();
  const ObjectId& id = *goal.object;
  std::vector<WaitProgress> parts;
  std::string ns = id.ns;  // If that is open, the first object of the name settles it.
  for (const Json& source : status["sources"]) {
    if (source["kind"] != id.kind.name) continue;
    for (const Json& object : source["objects"]) {
      if (object["name"] != id.name || (!ns.empty() && object["namespace"] != ns)) continue;
      ns = object["namespace"];
      parts.push_back(TowardsVersionOf(object, goal, status, client));
      const std::optional<WaitProgress> stopped = StoppedRollout(source);
      if (stopped && object["version"] == goal.version) parts.push_back(*stopped);
    }
  }
  return parts.empty() ? NotYet("the agent has not seen " + id.ToString()) : Worst(parts);
}

WaitProgress TowardsDigest(const WaitGoal& goal, const Json& status) {
  if (goal.digest.empty()) return Reached();
  const Json* holder = &status;
  if (!goal.source.empty()) {
    const Json& sources = status["sources"];
    const auto named = std::ranges::find_if(
        sources, [&goal](const Json& source) { return source["name"] == goal.source; });
    if (named == sources.end()) return {ExitCode::kFailed, "no source is named " + goal.source};
    holder = &*named;
    const std::optional<WaitProgress> stopped = StoppedRollout(*named);
    if (stopped && JsonAt(*named, {"rollout", "digest"}) == goal.digest) return *stopped;
  }
  // A paced source with secrets has only its rollout's digest.
  const auto in_force = [](const Json& object) {
    return object["state"] == "inForce" || object["state"] == "held";
  };
  if (JsonText(*holder, {"rollout", "digest"}) == goal.digest &&
      JsonText(*holder, {"rollout", "state"}) == "current" &&
      std::ranges::all_of((*holder)["objects"], in_force)) {
    return Reached();
  }
  const std::string digest = JsonText(*holder, {"digest"});
  return digest == goal.digest ? Reached() : NotYet("the digest in force is " + Quote(digest));
}

WaitProgress TowardsValue(const std::string& key, const std::string& wanted, bool delivered,
                          AdminClient& client) {
  const Result<Json> found = client.Send("GET", "/v1/explain?key=" + UrlEncode(key));
  if (!found.ok()) return NotYet(found.error().message);
  const Json& explanation = *found;
  if (explanation.at("secret")) {
    return {ExitCode::kFailed, key + " is secret, so it cannot be compared; wait for a version"};
  }
  const ValueType type = TypeNamed(JsonText(explanation, {"type"})).value_or(ValueType::kText);
  const Result<TypedText> typed = ParseAs(type, MakeBytes(wanted));
  if (!typed.ok()) return {ExitCode::kFailed, Quote(wanted) + " is " + typed.error().message};
  const auto is_wanted = [&typed](const Json& value) {
    return value.is_string() && Trim(value.get<std::string>()) == Trim(*typed->canonical);
  };
  const Json& hold = explanation["pendingRestart"];
  const bool held = is_wanted(JsonAt(hold, {"wanted"}));
  if (is_wanted(explanation["value"]) && !(held && delivered)) return Reached();
  if (held && hold["restarting"] == true)
    return NotYet(key + " is waiting for an output's restart");
  if (held)
    return {ExitCode::kRestartNeeded, "that value of " + key + " is held, and needs a restart"};
  return NotYet(key + " is " + Quote(JsonText(explanation, {"value"})));
}

WaitProgress TowardsReadiness(const Json& status) {
  if (!status.at("ready")) {
    const std::vector<std::string> awaited = status["waitingFor"];
    return NotYet("the agent is waiting for " + Join(awaited, ", "));
  }
  return Reached();
}

WaitProgress TowardsGeneration(const WaitGoal& goal, const Json& status) {
  if (status["generation"] < goal.generation) {
    return NotYet("the generation in force is " + DumpJson(status["generation"]));
  }
  return Reached();
}

}  // namespace

WaitProgress Worst(const std::vector<WaitProgress>& parts) {
  for (const std::optional<ExitCode> end :
       {std::optional(ExitCode::kFailed), std::optional(ExitCode::kRestartNeeded),
        std::optional<ExitCode>()}) {
    const auto part = std::ranges::find(parts, end, &WaitProgress::end);
    if (part != parts.end()) return *part;
  }
  return Reached();
}

WaitProgress ProgressTowards(const WaitGoal& goal, const Json& status, AdminClient& client) {
  std::vector<WaitProgress> parts = {TowardsVersion(goal, status, client),
                                     TowardsDigest(goal, status)};
  for (const auto& [key, value] : goal.values)
    parts.push_back(TowardsValue(key, value, goal.delivered, client));
  parts.push_back(TowardsGeneration(goal, status));
  const bool named =
      goal.object || !goal.digest.empty() || !goal.values.empty() || goal.generation > 0;
  if (goal.delivered && !named) parts.push_back(TowardsNewestEdit(status));
  // Until the content that is awaited has come, what the outputs say is of earlier content.
  const bool come =
      std::ranges::all_of(parts, [](const WaitProgress& part) { return part.end.has_value(); });
  if (goal.delivered && come) {
    // A value may be of a later generation than `status`.
    const Result<Json> now = goal.values.empty() ? status : client.Send("GET", "/v1/status");
    parts.push_back(now.ok() ? TowardsDelivery(*now) : NotYet(now.error().message));
  }
  parts.push_back(TowardsReadiness(status));
  WaitProgress progress = Worst(parts);
  if (!goal.delivered || named || progress.end != ExitCode::kOk) return progress;
  progress = TowardsRestart(status["pendingRestart"]);
  if (progress.end != ExitCode::kOk) progress.reason = "the newest edit " + progress.reason;
  return progress;
}

WaitProgress Await(const std::function<WaitProgress(const Json& status)>& judge, Duration timeout,
                   AdminClient& client) {
  using Clock = std::chrono::steady_clock;
  constexpr Duration kReconnectDelay = std::chrono::milliseconds(100);
  constexpr Duration kFirstLookTime = std::chrono::seconds(1);  // Even with a timeout of 0.
  const Clock::time_point deadline = Clock::now() + timeout;
  WaitProgress progress;
  std::string after;
  do {
    const Duration left = std::max<Duration>(deadline - Clock::now(),
                                             after.empty() ? kFirstLookTime : kReconnectDelay);
    const Result<Json> status = client.Send("GET", "/v1/status" + after, left);
    if (status.ok()) {
      progress = judge(*status);
      if (progress.end) return progress;
      after = "?after=" + DumpJson((*status)["revision"]);
    } else if (progress.reason.empty() || Clock::now() + kReconnectDelay < deadline) {
      progress.reason = status.error().message;
      after.clear();
      std::this_thread::sleep_for(kReconnectDelay);
    }
  } while (Clock::now() < deadline);
  return {ExitCode::kFailed,
          fmt::format("timed out after {}: {}", FormatDuration(timeout), progress.reason)};
}

}  // namespace hotconf
