#include "agent/cli/fleet/rollout_status.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <thread>
#include <tuple>
#include <utility>

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf::fleet {
namespace {

using ReportState = rollout::SourceReport::State;
using Rows = std::vector<std::vector<std::string>>;

// The newest of which Binds() says `binds`. Null if there is none.
const halt::Halt* FindHalt(const FleetState& fleet, std::optional<bool> binds) {
  for (const SourceRollout& source : fleet.sources) {
    const halt::Halts& halts = source.lease.halts;
    const auto found = std::find_if(halts.rbegin(), halts.rend(), [&](const halt::Halt& halt) {
      return source.Binds(halt) == binds;
    });
    if (found != halts.rend()) return &*found;
  }
  return nullptr;
}

// What every agent is to have.
std::string GoalOf(const SourceRollout& source) {
  const std::optional<rollout::Undo>& undo = source.lease.undo;
  return undo && undo->from == source.newest ? undo->to : source.newest;
}

Json StatusJson(const FleetState& fleet) {
  Json json = {{"halts", Json::array()},
               {"promotions", Json::object()},
               {"sources", Json::array()},
               {"agents", Json::array()}};
  for (const SourceRollout& source : fleet.sources) {
    const std::string& name = source.key.name;
    for (const halt::Halt& halt : source.lease.halts) {
      const std::optional<bool> binds = source.Binds(halt);
      json["halts"].emplace_back(halt::ToJson(halt))["binds"] = binds ? Json(*binds) : Json();
    }
    if (!source.lease.promoted.empty()) json["promotions"][name] = source.lease.promoted;
    json["sources"].push_back(
        {{"source", name},
         {"digest", source.newest},
         {"paused", source.lease.paused()},
         {"undoneTo", GoalOf(source) != source.newest ? Json(GoalOf(source)) : Json()}});
    for (const auto& [node, pod, report] : source.agents) {
      json["agents"].push_back({{"node", node},
                                {"pod", pod},
                                {"source", name},
                                {"digest", report.digest},
                                {"state", NameOf(report.state)},
                                {"inForce", report.in_force},
                                {"reason", report.reason}});
    }
  }
  return json;
}

std::string Short(const std::string& digest) {
  constexpr size_t kShown = 19;  // "sha256:" and 12 digits.
  return digest.empty() ? "nothing" : digest.substr(0, kShown);
}

// One row for the agents that stand alike.
Rows AgentRows(const SourceRollout& source) {
  constexpr size_t kNodesNamed = 3;
  std::map<std::tuple<std::string, ReportState, std::string>, std::vector<const AgentReport*>>
      groups;
  for (const AgentReport& agent : source.agents) {
    groups[{agent.of_source.digest, agent.of_source.state, agent.of_source.in_force}].push_back(
        &agent);
  }
  Rows rows = {{"CONTENT", "STATE", "AGENTS", "IN FORCE", "NODES", "REASON"}};
  for (const auto& [key, agents] : groups) {
    std::vector<std::string> nodes;
    for (size_t i = 0; i < std::min(agents.size(), kNodesNamed); ++i)
      nodes.push_back(agents[i]->node);
    if (agents.size() > kNodesNamed) nodes.emplace_back("...");
    const rollout::SourceReport& first = agents.front()->of_source;
    rows.push_back({Short(first.digest), std::string(NameOf(first.state)),
                    std::to_string(agents.size()), Short(first.in_force), Join(nodes, ", "),
                    first.reason});
  }
  return rows;
}

void PrintSource(const SourceRollout& source) {
  const rollout::LeaseState& lease = source.lease;
  const auto line = [](const std::string& text) { fmt::print("{}\n", Printable(text)); };
  const char* unknown = source.basis == SourceRollout::Basis::kUnreported
                            ? "no agent has reported its newest content yet"
                            : "no agent has reported on it";
  line(source.key.name + ": " +
       (source.newest.empty() ? unknown : "its newest content is " + source.newest));
  if (lease.paused()) line("  paused since " + FormatTime(lease.pauses.back().from, 0));
  if (GoalOf(source) != source.newest) {
    line("  undone: the agents are to have " + GoalOf(source) +
         ", which is not what the source has");
  }
  if (!lease.promoted.empty()) line("  promoted: " + lease.promoted);
  for (const halt::Halt& halt : lease.halts) {
    const bool replaced = source.Binds(halt) == false && !source.key.place.empty();
    line(fmt::format("  {}{}, since {}, {}", replaced ? "replaced, so it no longer binds: " : "",
                     halt.digest, FormatTime(halt.time, 0), halt.ToString()));
  }
  if (!source.agents.empty()) PrintTable(AgentRows(source));
}

struct Tally {
  size_t agents = 0;
  size_t done = 0;
  const AgentReport* failed = nullptr;
};

Tally TallyOf(const FleetState& fleet) {
  Tally tally;
  for (const SourceRollout& source : fleet.sources) {
    for (const AgentReport& agent : source.agents) {
      const rollout::SourceReport& report = agent.of_source;
      if (report.state == ReportState::kExcluded) continue;
      ++tally.agents;
      const bool at_rest =
          report.state == ReportState::kCurrent || report.state == ReportState::kUndone;
      if (report.digest != source.newest) continue;
      if (at_rest && report.in_force == GoalOf(source)) ++tally.done;
      if (report.state == ReportState::kFailed) tally.failed = &agent;
    }
  }
  return tally;
}

// Reads `state` again until the rollout has ended, and says why if it has not ended well.
Result<void> Watch(Fleet& fleet, const Arguments& arguments, Duration timeout, FleetState& state) {
  constexpr Duration kInterval = std::chrono::seconds(1);
  constexpr int kLastingFailure =
      30;  // Readings. One that ends in a halt or a pass does so sooner.
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  int complete = 0;
  int failing = 0;
  std::string progress;
  // Reports follow an edit by a moment, so the first reading may be from before it.
  for (bool first = true; first || FindHalt(state, true) == nullptr; first = false) {
    const Tally tally = TallyOf(state);
    complete = tally.agents > 0 && tally.done == tally.agents ? complete + 1 : 0;
    if (complete == 2) break;
    failing = tally.failed != nullptr ? failing + 1 : 0;
    if (failing == kLastingFailure)
      return Error{tally.failed->of_source.reason}.In(tally.failed->node);
    const std::string now = fmt::format("{} of {} agents are up to date", tally.done, tally.agents);
    if (std::exchange(progress, now) != now) fmt::print(stderr, "{}\n", now);
    if (complete == 0 && std::chrono::steady_clock::now() >= deadline) {
      return Error{fmt::format("timed out after {}: {}", FormatDuration(timeout), progress)};
    }
    std::this_thread::sleep_for(kInterval);
    if (Result<FleetState> next = ReadExisting(fleet, arguments); next.ok()) {
      state = *std::move(next);
    } else {
      return next.error();
    }
  }
  return {};
}

Result<FleetState> Existing(Result<FleetState> state, Fleet& fleet, const Arguments& arguments) {
  if (state.ok() && !state->lease.exists()) {
    return Error{"there is no such Lease: " + fleet.lease_name() +
                 "; check --namespace and --lease"};
  }
  if (state.ok() && state->sources.empty() && arguments.Has("--source")) {
    return Error{"no agent of the Lease " + fleet.lease_name() + " has a source named " +
                 arguments.Text("--source")};
  }
  return state;
}

}  // namespace

Result<FleetState> ReadExisting(Fleet& fleet, const Arguments& arguments) {
  return Existing(fleet.Read(), fleet, arguments);
}

ExitCode ShowStatus(Fleet& fleet, const Arguments& arguments) {
  const Result<Duration> timeout = arguments.Time("--timeout", std::chrono::hours(1));
  if (!timeout.ok()) return Fail(timeout.error(), ExitCode::kUsage);
  Result<FleetState> state = Existing(fleet.ReadCaughtUp(), fleet, arguments);
  if (!state.ok()) return Fail(state.error());
  const Result<void> watched =
      arguments.Has("--watch") ? Watch(fleet, arguments, *timeout, *state) : Result<void>();
  if (arguments.json()) {
    PrintJson(StatusJson(*state));
  } else if (state->sources.empty()) {
    fmt::print("no agent has reported, and nothing is halted or promoted in the Lease {}\n",
               fleet.lease_name());
  } else {
    std::ranges::for_each(state->sources, PrintSource);
  }
  std::fflush(stdout);
  if (const halt::Halt* halt = FindHalt(*state, true))
    return Fail(Error{halt->ToString()}.In(halt->subject));
  if (!watched.ok()) return Fail(watched.error());
  if (const halt::Halt* halt = FindHalt(*state, std::nullopt)) {
    return Fail(Error{"may still be " + halt->ToString() +
                      "; no report shows its newest content, so give the agent file with -c"}
                    .In(halt->subject));
  }
  return ExitCode::kOk;
}

ExitCode ShowHistory(Fleet& fleet, const Arguments& arguments) {
  const Result<FleetState> state = ReadExisting(fleet, arguments);
  if (!state.ok()) return Fail(state.error());
  Json json = Json::array();
  Rows rows = {{"SOURCE", "DIGEST", "SINCE", "AGENTS", "REVISION", "NOTE"}};
  for (const SourceRollout& source : state->sources) {
    for (const rollout::GoodContent& good : source.lease.good) {
      const auto agents =
          std::ranges::count(source.agents, good.digest,
                             [](const AgentReport& agent) { return agent.of_source.in_force; });
      const halt::Halt* halt = source.lease.HaltOf(good.digest);
      json.push_back({{"source", source.key.name},
                      {"digest", good.digest},
                      {"since", FormatTime(good.since)},
                      {"agents", agents},
                      {"revision", good.revision.empty() ? Json() : Json(good.revision)},
                      {"halted", halt != nullptr}});
      rows.push_back({source.key.name, good.digest, FormatTime(good.since, 0),
                      std::to_string(agents), good.revision.empty() ? "none" : good.revision,
                      halt != nullptr ? halt->ToString() : ""});
    }
  }
  arguments.json() ? PrintJson({{"revisions", json}}) : PrintTable(rows);
  return ExitCode::kOk;
}

}  // namespace hotconf::fleet
