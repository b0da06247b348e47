#include <fmt/core.h>

#include "agent/cli/commands/commands.h"
#include "agent/cli/commands/wait_goal.h"
#include "agent/cli/fleet/wait_command.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf {
namespace {

constexpr const char* kWaitDetails = R"(Examples:
  version=$(kubectl apply -f app.yaml -o jsonpath='{.metadata.resourceVersion}')
  hotconf wait --configmap app --resource-version "$version" --delivered
  hotconf wait --value server.grace=90s --timeout 10s
  hotconf wait --pods app=proxy --source app --digest "$digest" --delivered --min 99%
  hotconf wait --pods app=proxy -c agent.yaml --source app    for what the source has now
  hotconf wait                 until the agent is ready

Exits 0 once all that is named is in force. Exits 1 at once if that version is rejected, or another
object overrides what it changed; 3 if it is held for a restart; and 1 after --timeout. With
--delivered it also exits 1 at once if an output has refused or undone it, and if nothing is named,
the newest edit that hotconf has seen is meant.
With --pods it asks the metrics listener of each pod in place of one agent, and exits 1 at once
if the content is halted, or too many pods have rejected, refused or undone it.)";

Result<void> ReadAwaitedObject(const Arguments& arguments, WaitGoal& goal) {
  const bool secret = arguments.Has("--secret");
  goal.version = arguments.Text("--resource-version");
  if (!secret && !arguments.Has("--configmap") && !arguments.Has("--resource-version")) return {};
  if (secret == arguments.Has("--configmap") || goal.version.empty() ||
      goal.version.find_first_not_of("0123456789") != std::string::npos) {
    return Error{"give one of --configmap and --secret, and its --resource-version as a number"};
  }
  const std::string name = arguments.Text(secret ? "--secret" : "--configmap");
  const size_t slash = name.find('/');
  goal.object =
      ObjectId{secret ? kSecretKind : kConfigMapKind,
               slash == std::string::npos ? "" : name.substr(0, slash), name.substr(slash + 1)};
  return {};
}

Result<WaitGoal> ReadWaitGoal(const Arguments& arguments) {
  const Result<uint64_t> generation = arguments.Number("--generation", 0);
  if (!generation.ok()) return generation.error();
  WaitGoal goal{.digest = arguments.Text("--digest"),
                .source = arguments.Text("--source"),
                .generation = *generation,
                .delivered = arguments.Has("--delivered")};
  if ((arguments.Has("--source") || arguments.Has("--digest")) &&
      !goal.digest.starts_with("sha256:")) {
    return Error{"give a --digest that starts with sha256:, as `hotconf check` prints it"};
  }
  if (Result<void> read = ReadAwaitedObject(arguments, goal); !read.ok()) return read.error();
  for (const std::string& pair : arguments.All("--value")) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) return Error{"--value takes KEY=VALUE"};
    goal.values.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return goal;
}

// With `-n`, say, one would believe that a namespace had been chosen.
void WarnOfFleetFlags(const Arguments& arguments) {
  for (const Flag& flag : fleet::PodWaitFlags()) {
    const std::string name(Split(flag.names, ',').back());
    if (arguments.Has(name)) PrintWarnings({{name + " has no effect without --pods"}});
  }
}

ExitCode Wait(const Arguments& arguments, const std::vector<Feature>& features) {
  if (arguments.Has("--pods")) return fleet::WaitForPods(arguments, features);
  WarnOfFleetFlags(arguments);
  const Result<WaitGoal> goal = ReadWaitGoal(arguments);
  if (!goal.ok()) return Fail(goal.error(), ExitCode::kUsage);
  const Result<Duration> timeout = arguments.Time("--timeout", std::chrono::minutes(1));
  if (!timeout.ok()) return Fail(timeout.error(), ExitCode::kUsage);
  return AdminClient::With(arguments, [&](AdminClient& client) {
    const WaitProgress outcome =
        Await([&](const Json& status) { return ProgressTowards(*goal, status, client); }, *timeout,
              client);
    const ExitCode code = outcome.end.value_or(ExitCode::kFailed);
    if (arguments.json()) {
      PrintJson({{"ok", code == ExitCode::kOk}, {"reason", outcome.reason}});
    } else if (code == ExitCode::kFailed) {
      Fail(Error{outcome.reason});
    } else {
      const char* reached = arguments.Has("--delivered") ? "delivered" : "in force";
      fmt::print("{}\n", code == ExitCode::kOk ? reached : Printable(outcome.reason));
    }
    return code;
  });
}

}  // namespace

Command WaitCommand(const std::vector<Feature>& features) {
  Command command = {
      "wait",
      "Wait until a version, digest or value is in force",
      kWaitDetails,
      {{"--configmap", "[NS/]NAME", "The ConfigMap whose --resource-version to wait for"},
       {"--secret", "[NS/]NAME", "The same for a Secret"},
       {"--resource-version", "N", "That version, or a later one"},
       {"--digest", "DIGEST", "The digest of the whole configuration, or of --source"},
       {"--source", "NAME", "The source whose --digest is meant"},
       {.names = "--value",
        .value_name = "KEY=VALUE",
        .help = "A value, compared by its type",
        .repeated = true},
       {"--generation", "N", "That generation, or a later one"},
       {"--delivered", "", "Also until every output's program has acknowledged it"},
       {"--timeout", "DURATION", "How long to wait (default 1m, or 1h with --pods)"},
       AdminClient::AddressFlag(),
       OutputFlag()},
      [&features](const Arguments& arguments) { return Wait(arguments, features); }};
  for (Flag& flag : fleet::PodWaitFlags()) command.flags.push_back(std::move(flag));
  return command;
}

}  // namespace hotconf
