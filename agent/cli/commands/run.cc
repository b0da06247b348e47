#include <unistd.h>

#include "agent/cli/commands/commands.h"
#include "agent/cli/commands/setup_flags.h"
#include "agent/host/daemon/daemon.h"

namespace hotconf {
namespace {

constexpr const char* kRunDetails = R"(Examples:
  hotconf run -c /etc/hotconf/agent.yaml
  hotconf run defaults.yaml /etc/app --schema schema.yaml
  hotconf run -c agent.yaml --once --timeout 2m      in an init container

Edits are picked up as they happen. SIGHUP also reads the agent file and the schema again.
SIGTERM finishes the requests in flight and exits 0. Invalid configuration at start-up exits 1,
unless stateDir has a last good one; later, it is reported and changes nothing.)";

ExitCode Run(const Arguments& arguments, const std::vector<Feature>& features) {
  if (Result<void> usage = CheckSetupFlags(arguments); !usage.ok()) {
    return Fail(usage.error(), ExitCode::kUsage);
  }
  const Result<Duration> timeout = arguments.Time("--timeout", std::chrono::minutes(1));
  if (!timeout.ok()) return Fail(timeout.error(), ExitCode::kUsage);
  if (arguments.Has("--timeout") && !arguments.Has("--once")) {
    return Fail(Error{"--timeout goes with --once"}, ExitCode::kUsage);
  }
  std::optional<http::Address> admin;
  if (arguments.Has("--admin")) {
    const Result<http::Address> address = ParseAdminAddress(arguments.Text("--admin"), "");
    if (!address.ok()) return Fail(address.error().In("--admin"), ExitCode::kUsage);
    admin = *address;
  }

  LogStream log(STDERR_FILENO,
                arguments.Text("--log-format") == "json" ? LogFormat::kJson : LogFormat::kText);
  const auto load = [&](Errors& errors) {
    AgentFile file = LoadSetup(arguments, features, errors);
    file.admin.listen = admin.value_or(file.admin.listen);
    file.admin_named = file.admin_named || admin;
    return file;
  };
  return RunDaemon(log, {.load = load, .once = arguments.Has("--once"), .once_timeout = *timeout});
}

}  // namespace

Command RunCommand(const std::vector<Feature>& features) {
  std::vector<Flag> flags = SetupFlags();
  flags.insert(
      flags.end(),
      {{"--admin", "ADDRESS", "Where the admin API listens: unix:PATH or a loopback HOST:PORT"},
       {.names = "--log-format",
        .value_name = "FORMAT",
        .help = "text (the default) or json; either way one line an event, on stderr",
        .choices = {"text", "json"}},
       {"--once", "", "Write the outputs, notify and restart nothing, and exit"},
       {"--timeout", "DURATION", "With --once: exit 1 after this long (default 1m)"}});
  return {"run", "Run the agent: watch the sources and keep them in force", kRunDetails,
          std::move(flags),
          [&features](const Arguments& arguments) { return Run(arguments, features); }};
}

}  // namespace hotconf
