#include <algorithm>

#include "agent/cli/commands/call_flags.h"
#include "agent/cli/commands/commands.h"
#include "agent/cli/commands/daemon_flags.h"
#include "agent/cli/commands/setup_flags.h"

namespace hotconf {
namespace {

constexpr const char* kRunDetails = R"(Examples:
  hotconf run -c /etc/hotconf/agent.yaml
  hotconf run defaults.yaml /etc/app --schema schema.yaml
  hotconf run /etc/nginx --check 'nginx -t' --signal HUP --pid-file /run/nginx.pid
  hotconf run -c agent.yaml --once --timeout 2m      in an init container

Edits are picked up as they happen. SIGHUP also reads the agent file and the schema again.
SIGTERM finishes the requests in flight and exits 0. Invalid configuration at start-up exits 1,
unless stateDir has a last good one; later, it is reported and changes nothing.

With --check, --exec or --signal and no --schema, PATHs may be of any format. The program is also
told at the start. CMD is split into words by a shell's quotes, but no shell runs it.)";

ExitCode Run(const Arguments& arguments, const std::vector<Feature>& features) {
  if (Result<void> usage = CheckSetupFlags(arguments); !usage.ok()) {
    return Fail(usage.error(), ExitCode::kUsage);
  }
  std::optional<Node> calls;
  if (HasCallFlags(arguments)) {
    Result<Node> document = AgentFileOfCallFlags(arguments);
    if (!document.ok()) return Fail(document.error(), ExitCode::kUsage);
    calls = *std::move(document);
  }
  const Result<Duration> timeout = arguments.Time("--timeout", std::chrono::minutes(1));
  if (!timeout.ok()) return Fail(timeout.error(), ExitCode::kUsage);
  if (arguments.Has("--timeout") && !arguments.Has("--once")) {
    return Fail(Error{"--timeout goes with --once"}, ExitCode::kUsage);
  }
  const bool once = arguments.Has("--once");
  DaemonOptions options{.once = once, .once_timeout = *timeout};
  if (calls) {
    options.load = [&](Errors& errors) {
      AgentFile file = ReadAgentFile(*calls, std::filesystem::current_path(), features, errors);
      ApplySetupFlags(arguments, file, errors);
      return file;
    };
  } else {
    using Presence = child::Options::Presence;
    options.load = [&](Errors& errors) {
      return LoadSetup(arguments, features, errors,
                       {once ? Presence::kUnknown : Presence::kAbsent});
    };
  }
  return RunDaemonWith(arguments, std::move(options));
}

}  // namespace

Command RunCommand(const std::vector<Feature>& features) {
  std::vector<Flag> flags = SetupFlags();
  std::ranges::move(CallFlags(), std::back_inserter(flags));
  std::ranges::move(DaemonFlags(), std::back_inserter(flags));
  flags.insert(flags.end(),
               {{"--once", "", "Write the outputs, notify and restart nothing, and exit"},
                {"--timeout", "DURATION", "With --once: exit 1 after this long (default 1m)"}});
  return {"run", "Run the agent: watch the sources and keep them in force", kRunDetails,
          std::move(flags),
          [&features](const Arguments& arguments) { return Run(arguments, features); }};
}

}  // namespace hotconf
