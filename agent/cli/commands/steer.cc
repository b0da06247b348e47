// The commands that change what a running agent has in force.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>

#include "agent/cli/commands/admin_client.h"
#include "agent/cli/commands/commands.h"
#include "agent/cli/commands/show.h"
#include "agent/cli/commands/wait_delivery.h"
#include "base/core/json.h"
#include "base/core/text.h"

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

// How far the outputs have got with what a reload has put in force.
WaitProgress AwaitOutputs(bool delivered, Duration timeout, AdminClient& client) {
  const auto judge = [&](const Json& status) -> WaitProgress {
    if (!delivered) return TowardsPlacement(status);
    if (!status["pin"].is_null()) {
      return {ExitCode::kFailed,
              "a rollback is in force in place of the newest edit; `hotconf resume` ends it"};
    }
    return ProgressTowards({.delivered = true}, status, client);
  };
  return Await(judge, timeout, client);
}

using Judge = std::function<WaitProgress(const Json& report, Duration timeout, AdminClient&)>;

ExitCode PostAndAwait(const Arguments& arguments, const std::string& target, const Judge& await) {
  const Result<Duration> timeout = arguments.Time("--timeout", std::chrono::minutes(5));
  if (!timeout.ok()) return Fail(timeout.error(), ExitCode::kUsage);
  return AdminClient::With(arguments, [&](AdminClient& client) {
    Result<Json> report = client.Send("POST", target);
    if (!report.ok()) return Fail(report.error());
    if (report->at("ok")) {
      const WaitProgress outputs = await(*report, *timeout, client);
      if (outputs.end == ExitCode::kFailed) {
        (*report)["ok"] = false;
        (*report)["errors"].push_back(ToJson(Error{outputs.reason}));
      }
      // A restart that has ended meanwhile has made another generation.
      const Result<Json> status = client.Send("GET", "/v1/status");
      for (const char* member : {"generation", "digest", "pendingRestart", "outputs"}) {
        if (status.ok()) (*report)[member] = JsonAt(*status, {member});
      }
    }
    return ShowVerdict(*report, arguments,
                       fmt::format("generation {} is {}", DumpJson((*report)["generation"]),
                                   arguments.Has("--delivered") ? "delivered" : "in force"));
  });
}

ExitCode Reload(const Arguments& arguments) {
  return PostAndAwait(arguments, "/v1/reload", [&](const Json&, Duration timeout, auto& client) {
    return AwaitOutputs(arguments.Has("--delivered"), timeout, client);
  });
}

// The program is restarted next, so its files must have the values by then. An output that refuses
// them holds them again.
WaitProgress AwaitRelease(const Json& report, Duration timeout, AdminClient& client) {
  const auto judge = [&report](const Json& status) -> WaitProgress {
    const Json& still_held = report["pendingRestart"];
    for (const Json& hold : status["pendingRestart"]) {
      if (std::ranges::any_of(still_held,
                              [&](const Json& old) { return old["key"] == hold["key"]; }))
        continue;
      return {ExitCode::kFailed,
              JsonText(hold, {"key"}) + " is held again; `hotconf history` says why"};
    }
    return TowardsFiles(status);
  };
  return Await(judge, timeout, client);
}

ExitCode Release(const Arguments& arguments) {
  std::vector<std::string> outputs = arguments.All("--output");
  std::erase_if(outputs, [](const std::string& word) { return word == "text" || word == "json"; });
  if (outputs.size() > 1) return Fail(Error{"name one output at a time"}, ExitCode::kUsage);
  std::string target = "/v1/release?output=" + UrlEncode(Join(outputs, ""));
  if (arguments.Has("KEY")) target += "&keys=" + UrlEncode(Join(arguments.All("KEY"), "\n"));
  return PostAndAwait(arguments, target, AwaitRelease);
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
       "The same as SIGHUP, but it waits for the verdict and for each output's `check`. Exits 0 if "
       "all\n"
       "is in force, 1 if it was rejected or refused or a source could not be read, and 3 if a "
       "change\n"
       "is held for a restart.\n\n"
       "With --delivered it is a deploy script's one command: it exits 0 only when every output's\n"
       "program has the newest edit, and 1 also if that was undone, or after --timeout.",
       {{"--delivered", "", "Also wait until every output has delivered and verified it"},
        {"--timeout", "DURATION", "How long to wait for the outputs (default 5m)"},
        admin,
        OutputFlag()},
       Reload},
      {"rollback",
       "Put an earlier generation back in force, and keep it there",
       "Example:\n  hotconf history\n  hotconf rollback 6\n\n"
       "The sources are ignored until `hotconf resume`; with a stateDir, also after a restart.\n"
       "Restart-only keys are held as in any change, and then the exit code is 3.",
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
       "Put the values that are held for a restart in force",
       "Examples:\n  hotconf release\n  hotconf release max_connections --output postgres\n\n"
       "Run it just before you restart the program that reads them: it returns once the files\n"
       "have the values. Exits 1 if an output cannot take them, and 3 if anything is still held.\n"
       "A held setting of the agent file needs a restart of hotconf itself.",
       {{.names = "KEY", .help = "Only these keys", .repeated = true},
        {.names = "-o,--output",
         .value_name = "NAME",
         .help = "Only for this output; `json` and `text` choose the format, as elsewhere",
         .repeated = true},
        admin},
       Release},
  };
}

}  // namespace hotconf
