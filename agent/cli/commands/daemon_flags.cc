#include "agent/cli/commands/daemon_flags.h"

#include <unistd.h>

namespace hotconf {

std::vector<Flag> DaemonFlags() {
  return {{"--admin", "ADDRESS", "Where the admin API listens: unix:PATH or a loopback HOST:PORT"},
          {.names = "--log-format",
           .value_name = "FORMAT",
           .help = "text (the default) or json; either way one line an event, on stderr",
           .choices = {"text", "json"}}};
}

ExitCode RunDaemonWith(const Arguments& arguments, DaemonOptions options) {
  if (arguments.Has("--admin")) {
    const Result<http::Address> address = ParseAdminAddress(arguments.Text("--admin"), "");
    if (!address.ok()) return Fail(address.error().In("--admin"), ExitCode::kUsage);
    options.load = [load = options.load, admin = *address](Errors& errors) {
      AgentFile file = load(errors);
      file.admin.listen = admin;
      file.admin_named = true;
      return file;
    };
  }
  LogStream log(STDERR_FILENO,
                arguments.Text("--log-format") == "json" ? LogFormat::kJson : LogFormat::kText);
  return RunDaemon(log, options);
}

}  // namespace hotconf
