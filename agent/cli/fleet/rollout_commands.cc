#include "agent/cli/fleet/rollout_commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "agent/cli/fleet/rollout_status.h"
#include "agent/engine/rollout/fleet_view.h"
#include "agent/role/lease_flags.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::fleet {
namespace {

using rollout::LeaseState;

constexpr const char* kContentNote =
    "\n\nWithout --digest, the content is what the source has now. Unless that is a ConfigMap or\n"
    "Secret that you may read, it takes -c to be sure of a recent edit.";

bool IsWholeDigest(std::string_view text) {
  constexpr std::string_view kPrefix = "sha256:";
  return text.starts_with(kPrefix) && text.size() == kPrefix.size() + 64 &&
         text.find_first_not_of("0123456789abcdef", kPrefix.size()) == std::string_view::npos;
}

ExitCode Say(Fleet& fleet, const Arguments& arguments, const std::string& source,
             const std::string& digest, std::string_view outcome) {
  if (arguments.json()) {
    PrintJson({{"source", source},
               {"digest", digest},
               {"state", outcome},
               {"lease", fleet.lease_name()}});
  } else {
    fmt::print("{} {} is {} in the Lease {}\n", source, digest, outcome, fleet.lease_name());
  }
  return ExitCode::kOk;
}

struct Target {
  rollout::SourceKey source;
  std::string digest;
};

// A promotion is of the newest content, and a halt of any that is known.
Result<Target> TargetIn(const FleetState& state, const Arguments& arguments, bool promoting) {
  const std::string name = arguments.Text("--source");
  const std::string digest = arguments.Text("--digest");
  if (digest.empty()) {
    if (state.sources.empty()) {
      return Error{fmt::format(
          "no agent reports a source named {}; `hotconf rollout status` lists those that they do. "
          "For one that is yet to be reported, give its --digest, or the agent file with -c",
          Quote(name))};
    }
    if (state.sources.size() == 1 && !state.sources.front().newest.empty()) {
      return Target{state.sources.front().key, state.sources.front().newest};
    }
    return Error{
        "the agents' reports do not say which content that is; give its --digest, or the agent "
        "file with -c"};
  }
  for (const SourceRollout& source : state.sources) {
    if (promoting ? source.newest == digest : std::ranges::count(source.Digests(), digest) > 0) {
      return Target{source.key, digest};
    }
  }
  const auto told = std::ranges::find_if(
      state.sources, [](const SourceRollout& source) { return !source.newest.empty(); });
  if (told != state.sources.end()) {
    return Error{fmt::format("{}; the newest content of {} is {}",
                             promoting
                                 ? "no node can take that content, as the source does not have it "
                                   "(`hotconf rollout undo` goes back)"
                                 : "no agent has seen that content",
                             name, told->newest)};
  }
  if (!state.lease.exists())
    return Error{
        "there is no such Lease, and no agent reports that source; check --namespace, --lease and "
        "--source"};
  return Target{state.sources.empty() ? rollout::SourceKey{name} : state.sources.front().key,
                digest};
}

// The reports follow an edit by a moment.
Result<Target> FindTarget(Fleet& fleet, const Arguments& arguments, bool promoting) {
  constexpr int kLooks = 10;
  for (int look = 1;; ++look) {
    const Result<FleetState> state = fleet.Read(/*mending=*/promoting);
    if (!state.ok()) return state.error();
    Result<Target> target = TargetIn(*state, arguments, promoting);
    const auto has_agents = [](const SourceRollout& source) { return !source.agents.empty(); };
    if (target.ok() && std::ranges::none_of(state->sources, has_agents)) {
      PrintWarnings({{"no agent reports that source to the Lease " + fleet.lease_name() +
                      ", so this may bind nobody; check --namespace, --lease and --source"}});
    }
    if (target.ok() || look == kLooks) return target;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

ExitCode HaltOrPromote(Fleet& fleet, const Arguments& arguments, bool promoting) {
  if (arguments.Has("--digest") && !IsWholeDigest(arguments.Text("--digest"))) {
    return Fail(Error{"--digest takes the whole digest: sha256: and 64 digits"}, ExitCode::kUsage);
  }
  if (!arguments.Has("--digest")) {
    if (const Result<void> known = fleet.AwaitReports(); !known.ok()) return Fail(known.error());
  }
  const Result<Target> target = FindTarget(fleet, arguments, promoting);
  if (!target.ok()) return Fail(target.error());
  const halt::Halt halt{target->source.name, target->digest, std::string(halt::kOperator),
                        arguments.Text("--reason", "no reason given"), WallNow()};
  const Result<LeaseState> stored = fleet.Edit(target->source, promoting, [&](LeaseState& state) {
    promoting ? state.Promote(target->digest) : state.Halt(halt);
    return Result<void>();
  });
  if (!stored.ok()) return Fail(stored.error());
  return Say(fleet, arguments, target->source.name, target->digest,
             promoting ? "promoted" : "halted");
}

ExitCode SetPaused(Fleet& fleet, const Arguments& arguments, bool pause) {
  Result<FleetState> state = ReadExisting(fleet, arguments);
  if (!state.ok()) return Fail(state.error());
  std::erase_if(state->sources,
                [](const SourceRollout& source) { return source.key.place.empty(); });
  if (state->sources.empty())
    return Fail(Error{"no agent has reported a source; give the agent file with -c"});
  const std::string_view outcome = pause ? "paused" : "resumed";
  Json names = Json::array();
  for (const SourceRollout& source : state->sources) {
    const Result<LeaseState> stored = fleet.Edit(source.key, false, [pause](LeaseState& lease) {
      lease.SetPaused(pause, WallNow());
      return Result<void>();
    });
    if (!stored.ok()) return Fail(stored.error());
    names.push_back(source.key.name);
    if (!arguments.json())
      fmt::print("{} is {} in the Lease {}\n", source.key.name, outcome, fleet.lease_name());
  }
  if (arguments.json())
    PrintJson({{"sources", names}, {"state", outcome}, {"lease", fleet.lease_name()}});
  return ExitCode::kOk;
}

Result<void> StartUndo(LeaseState& state, const std::string& newest, const std::string& to) {
  if (to.empty() && state.undo && state.undo->from == newest) return {};
  const auto found =
      std::find_if(state.good.rbegin(), state.good.rend(), [&](const rollout::GoodContent& good) {
        return good.digest != newest && state.HaltOf(good.digest) == nullptr &&
               (to.empty() || good.digest == to);
      });
  if (found == state.good.rend()) {
    return Error{to.empty() ? "there is no earlier good content to go back to"
                            : "--to takes earlier content that is not halted, as `hotconf rollout "
                              "history` lists it"};
  }
  state.StartUndo({newest, found->digest}, WallNow());
  return {};
}

ExitCode UndoRollout(Fleet& fleet, const Arguments& arguments) {
  if (const Result<void> known = fleet.AwaitReports(); !known.ok()) return Fail(known.error());
  const Result<FleetState> state = ReadExisting(fleet, arguments);
  if (!state.ok()) return Fail(state.error());
  if (state->sources.size() != 1 || state->sources.front().newest.empty()) {
    return Fail(Error{"name one source with --source and, if its agents do not report, the agent "
                      "file with -c"},
                ExitCode::kUsage);
  }
  const SourceRollout& source = state->sources.front();
  const Result<LeaseState> stored = fleet.Edit(source.key, false, [&](LeaseState& lease) {
    return StartUndo(lease, source.newest, arguments.Text("--to"));
  });
  if (!stored.ok()) return Fail(stored.error());
  return Say(fleet, arguments, source.key.name, source.newest,
             arguments.json() ? "undone" : "undone to " + stored->undo.value().to);
}

}  // namespace

std::vector<Command> RolloutCommands(const std::vector<Feature>& features) {
  using Run = std::function<ExitCode(Fleet&, const Arguments&)>;
  const auto command = [&features](const std::string& name, std::string summary,
                                   std::string details, std::vector<Flag> flags, const Run& run) {
    const bool of_content = name == "halt" || name == "promote";
    flags.insert(flags.begin(),
                 {{"--source", "NAME", "The source, by its name in the agent file", of_content},
                  {"-c,--config", "FILE", "The fleet's agent file"}});
    flags = WithLeaseFlags(std::move(flags), rollout::kDefaultLease);
    flags.push_back(OutputFlag());
    return Command{"rollout " + name, std::move(summary), std::move(details), std::move(flags),
                   [&features, run](const Arguments& given) {
                     Fleet fleet;
                     const Errors errors = fleet.Open(given, features);
                     return errors.empty() ? run(fleet, given) : Fail(errors);
                   }};
  };
  const auto with = [](auto run, bool choice) {
    return
        [run, choice](Fleet& fleet, const Arguments& given) { return run(fleet, given, choice); };
  };
  const Flag digest = {"--digest", "DIGEST",
                       "The content, as `check -o json` or `status` gives it"};
  return {
      command("status", "Show which agents have which content, and what holds the rest",
              "Exits 1 while a halt binds. With --watch it exits 0 once every agent that reports "
              "has the\n"
              "newest content, and 1 on a halt, on a lasting failure or after --timeout.",
              {{"-w,--watch", "", "Wait until the rollout has ended"},
               {"--timeout", "DURATION", "How long --watch waits (default 1h)"}},
              ShowStatus),
      command(
          "halt", "Keep some content from every node, and take it back from those that have it",
          std::string("Example:\n  hotconf rollout halt --source app --reason 'errors are up'") +
              kContentNote,
          {digest, {"--reason", "TEXT", "Shown with the halt"}}, with(HaltOrPromote, false)),
      command("promote", "Lift the newest content's halt, and have every node take it now",
              std::string("Example:\n  hotconf rollout promote --source app") + kContentNote,
              {digest}, with(HaltOrPromote, true)),
      command(
          "pause", "Stop the waves, without calling the content bad",
          "The clock of each wave stops too. A promotion, an undo and a revert still go through.",
          {}, with(SetPaused, true)),
      command("resume", "Let paused waves go on", "", {}, with(SetPaused, false)),
      command("history", "List the contents that have finished their rollout", "Oldest first.", {},
              ShowHistory),
      command(
          "undo", "Send every agent back to earlier content, until the source changes",
          "It never writes the source, so mend that next. `hotconf rollout status` shows any "
          "agent\n"
          "that could not go back.",
          {{"--to", "DIGEST", "As `hotconf rollout history` lists it (default: the one before)"}},
          UndoRollout),
  };
}

}  // namespace hotconf::fleet
