#include <fmt/core.h>

#include "agent/cli/commands/commands.h"
#include "agent/cli/commands/daemon_flags.h"
#include "agent/cli/commands/setup_flags.h"
#include "base/formats/env_names.h"

namespace hotconf {
namespace {

constexpr const char* kExecDetails = R"(Examples:
  hotconf exec -c agent.yaml -- nginx -g 'daemon off;'
  hotconf exec -c agent.yaml --env -- ./server --port 8080

The program starts once every output's files are in place. In the agent file,
`notify: {signal: HUP, child: true}` and `restart: {child: true}` mean it. If it dies of a change,
the change is undone and it is started again. Signals are passed on. SIGHUP reloads hotconf, and is
passed on only if the program handles it.

Exits as the program does: 128+N for signal N, 127 if it is not found, 126 if it cannot be run.)";

Result<child::Options> ReadProgramOptions(const Arguments& arguments) {
  child::Options options{.presence = child::Options::Presence::kPresent};
  for (const auto& [flag, time] :
       {std::pair("--trial", &options.trial), std::pair("--kill-after", &options.kill_after)}) {
    const Result<Duration> given = arguments.Time(flag, *time);
    if (!given.ok()) return given.error();
    *time = *given;
  }
  for (const char* flag : {"--env-prefix", "--env-allow"}) {
    if (arguments.Has(flag) && !arguments.Has("--env")) {
      return Error{fmt::format("{} goes with --env", flag)};
    }
    if (!std::ranges::all_of(arguments.All(flag), IsEnvName)) {
      return Error{"must be letters, digits and _, and not start with a digit"}.In(flag);
    }
  }
  if (arguments.Has("--env")) {
    options.variables = {arguments.Text("--env-prefix"), arguments.All("--env-allow")};
  }
  return options;
}

ExitCode Exec(const Arguments& arguments, const std::vector<Feature>& features) {
  const Result<child::Options> options = ReadProgramOptions(arguments);
  if (!options.ok()) return Fail(options.error(), ExitCode::kUsage);
  if (!arguments.Has(kProgramWords)) {
    return Fail(Error{"name the program after --, as in: hotconf exec -c FILE -- PROGRAM ARG..."},
                ExitCode::kUsage);
  }
  const auto load = [&](Errors& errors) {
    return LoadSetup(arguments, features, errors, *options);
  };
  return RunDaemonWith(arguments, {.load = load, .program = arguments.All(kProgramWords)});
}

}  // namespace

Command ExecCommand(const std::vector<Feature>& features) {
  std::vector<Flag> flags = {
      {.names = kProgramWords, .help = "After --: the program and its arguments", .repeated = true},
      {.names = "-c,--config",
       .value_name = "FILE",
       .help = "The agent file, which names the sources and outputs",
       .required = true},
      {"--env", "", "Give it the entries as variables, and restart it when they change"},
      {"--env-prefix", "TEXT", "Put this before the name of each variable"},
      {.names = "--env-allow",
       .value_name = "NAME",
       .help = "Let an entry set this variable, such as PATH or LD_PRELOAD",
       .repeated = true},
      {"--trial", "DURATION", "A death this soon after a change undoes it (default 3s)"},
      {"--kill-after", "DURATION", "At a restart, from SIGTERM to SIGKILL (default 10s)"}};
  std::ranges::move(DaemonFlags(), std::back_inserter(flags));
  return {"exec", "Run the agent, and a program that it configures and supervises", kExecDetails,
          std::move(flags),
          [&features](const Arguments& arguments) { return Exec(arguments, features); }};
}

}  // namespace hotconf
