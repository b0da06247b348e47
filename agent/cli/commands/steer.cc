// The commands that change what a running agent has in force.
#include <fmt/core.h>

#include "agent/cli/commands/admin_client.h"
#include "agent/cli/commands/commands.h"
#include "agent/cli/commands/show.h"
#include "base/core/json.h"

namespace hotconf {
namespace {

ExitCode PostAndShow(const Arguments& arguments, const std::string& target,
                     std::string_view remark = "") {
  return AdminClient::With(arguments, [&](AdminClient& client) {
    const Result<Json> report = client.Send("POST", target);
    if (!report.ok()) return Fail(report.error());
    return ShowVerdict(
        *report, arguments,
        fmt::format("generation {} is in force{}", DumpJson((*report)["generation"]), remark));
  });
}

ExitCode Rollback(const Arguments& arguments) {
  const Result<uint64_t> generation = arguments.Number("GENERATION", 0);
  if (!generation.ok()) return Fail(generation.error(), ExitCode::kUsage);
  return PostAndShow(
      arguments, fmt::format("/v1/rollback?generation={}", *generation),
      fmt::format(", pinned to the values of generation {} until `hotconf resume`", *generation));
}

}  // namespace

std::vector<Command> SteerCommands() {
  const Flag admin = AdminClient::AddressFlag();
  return {
      {"reload",
       "Read the agent file, the schema and every source again",
       "The same as SIGHUP, but it waits for the verdict. Exits 0 if all is in force, 1 if it was\n"
       "rejected or a source could not be read, and 3 if a change is waiting for a restart.",
       {admin, OutputFlag()},
       [](const Arguments& given) { return PostAndShow(given, "/v1/reload"); }},
      {"rollback",
       "Put an earlier generation back in force, and keep it there",
       "Example:\n  hotconf history\n  hotconf rollback 6\n\n"
       "The sources are ignored until `hotconf resume`; with a stateDir, also after a restart.\n"
       "Restart-only keys are held back as in any change, and then the exit code is 3.",
       {{.names = "GENERATION", .help = "As `hotconf history` lists it", .required = true},
        admin,
        OutputFlag()},
       Rollback},
      {"resume",
       "End a rollback, and follow the sources again",
       "If the sources are invalid, the rollback stays and the exit code is 1.",
       {admin, OutputFlag()},
       [](const Arguments& given) { return PostAndShow(given, "/v1/resume"); }},
      {"release",
       "Put the values that are waiting for a restart in force",
       "For `release: manual`: run it just before you restart the program that reads them.\n"
       "A held setting of the agent file still needs a restart of hotconf itself.",
       {admin, OutputFlag()},
       [](const Arguments& given) { return PostAndShow(given, "/v1/release"); }},
  };
}

}  // namespace hotconf
