// The commands that ask a running agent what is in force.
#include <fmt/core.h>

#include "agent/cli/commands/admin_client.h"
#include "agent/cli/commands/commands.h"
#include "agent/cli/commands/show.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf {
namespace {

ExitCode FetchAndShow(const Arguments& arguments, const std::string& target,
                      const std::function<void(const Json&)>& show) {
  return AdminClient::With(arguments, [&](AdminClient& client) {
    const Result<Json> report = client.Send("GET", target);
    if (!report.ok()) return Fail(report.error());
    arguments.json() ? PrintJson(*report) : show(*report);
    return ExitCode::kOk;
  });
}

ExitCode Status(const Arguments& arguments) {
  return AdminClient::With(arguments, [&](AdminClient& client) {
    const Result<Json> status = client.Send("GET", "/v1/status");
    if (!status.ok()) return Fail(status.error());
    arguments.json() ? PrintJson(*status) : ShowStatus(*status);
    if (!arguments.Has("--check")) return ExitCode::kOk;
    if (status->at("degraded") || !status->at("ready")) return ExitCode::kFailed;
    return status->at("pendingRestart").empty() ? ExitCode::kOk : ExitCode::kRestartNeeded;
  });
}

std::string ExplainTarget(const Arguments& arguments) {
  return "/v1/explain?key=" + UrlEncode(arguments.Text("KEY"));
}

ExitCode Get(const Arguments& arguments) {
  if (arguments.Has("--tree")) {
    if (arguments.Has("KEY")) return Fail(Error{"--tree takes no KEY"}, ExitCode::kUsage);
    return FetchAndShow(arguments, "/v1/tree", PrintJson);
  }
  if (!arguments.Has("KEY")) return FetchAndShow(arguments, "/v1/config", ShowConfig);
  return AdminClient::With(arguments, [&](AdminClient& client) {
    const Result<Json> report = client.Send("GET", ExplainTarget(arguments));
    if (!report.ok()) return Fail(report.error());
    const Json& value = (*report)["value"];
    if (value.is_null()) {
      return Fail(Error{"has no value until a restart"}.In(arguments.Text("KEY")));
    }
    if (arguments.json()) {
      PrintJson(
          {{"generation", (*report)["generation"]}, {"key", (*report)["key"]}, {"value", value}});
    } else {
      PrintWarnings(NotDeliveredIn(*report));
      const std::string text = value;
      fmt::print("{}{}", text, text.ends_with('\n') ? "" : "\n");
    }
    return ExitCode::kOk;
  });
}

ExitCode Diff(const Arguments& arguments) {
  std::string target = "/v1/diff";
  for (const auto& [flag, parameter] : {std::pair("FROM", "?from="), std::pair("TO", "&to=")}) {
    if (!arguments.Has(flag)) continue;
    const Result<uint64_t> generation = arguments.Number(flag, 0);
    if (!generation.ok()) return Fail(generation.error(), ExitCode::kUsage);
    target += parameter + std::to_string(*generation);
  }
  return FetchAndShow(arguments, target, ShowDiff);
}

}  // namespace

std::vector<Command> InspectCommands() {
  const Flag admin = AdminClient::AddressFlag();
  return {
      {"status",
       "Show whether the agent is well, and what is rejected, stale or held",
       "Exits 0 whenever an agent answers. With --check, exits 1 if it is degraded or not ready, "
       "and\n"
       "3 if all is well but a key is held for a restart.",
       {{"--check", "", "Let the exit code say whether all is well"}, admin, OutputFlag()},
       Status},
      {"get",
       "Show the values in force, or print one",
       "Examples:\n  hotconf get\n  hotconf get server.port\n  hotconf get --tree\n\n"
       "Secrets are shown as <redacted>. Exits 1 if KEY has no value.",
       {{"KEY", "", "Print only this key's value, whole"},
        {"--tree", "", "Print them as one nested, typed JSON document"},
        admin,
        OutputFlag()},
       Get},
      {"explain",
       "Show where a value comes from, what it overrides and what is waiting",
       "Example:\n  hotconf explain server.port",
       {{.names = "KEY", .help = "The key to explain", .required = true}, admin, OutputFlag()},
       [](const Arguments& given) {
         return FetchAndShow(given, ExplainTarget(given), ShowExplanation);
       }},
      {"history",
       "List the latest attempts, accepted and rejected, with when and why",
       "The generations listed are the ones that `diff` and `rollback` take.",
       {admin, OutputFlag()},
       [](const Arguments& given) { return FetchAndShow(given, "/v1/history", ShowHistory); }},
      {"diff",
       "Show what differs between two generations",
       "Examples:\n  hotconf diff        the latest change\n"
       "  hotconf diff 3      from generation 3 to now\n  hotconf diff 3 5",
       {{"FROM", "", "A generation (default: the one before TO)"},
        {"TO", "", "A generation (default: the one in force)"},
        admin,
        OutputFlag()},
       Diff},
  };
}

}  // namespace hotconf
