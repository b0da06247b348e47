#include "agent/cli/commands/call_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "agent/roles/action/read.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/process/words.h"

namespace hotconf {
namespace {

// Without a schema, nothing needs the files parsed, so they may be of any format.
Json WatchedSources(const Arguments& arguments) {
  Json sources = Json::array();
  std::set<std::string> seen;
  for (const SourceSpec& spec : SourcesAt(arguments.All("PATH"))) {
    const FileOptions& local = *spec.local();
    if (!seen.insert(local.path).second) continue;
    Json& source = sources.emplace_back(Json{{spec.kind.name, local.path.native()}});
    if (arguments.Has("--schema")) continue;
    // Two paths may hold the same name, and neither must hide a change of the other.
    source.update({{"watchOnly", true},
                   {"control", false},
                   {"keyTemplate", fmt::format("{}/{{key}}", sources.size())}});
    if (!local.directory) continue;
    source["recursive"] = true;
    source["skip"] = Json::array({"**/.*.sw?", "**/*~", "**/.#*", "**/#*#", "**/.git"});
  }
  return sources;
}

Result<void> CheckCallFlags(const Arguments& arguments) {
  if (arguments.Has("--config")) {
    return Error{
        "--check, --exec, --signal and --pid-file go with PATHs, not with -c; in an agent file, "
        "give an output `check` and `notify`"};
  }
  if (arguments.Has("--signal") != arguments.Has("--pid-file")) {
    return Error{arguments.Has("--signal") ? "--signal needs --pid-file, to say which process"
                                           : "--pid-file needs --signal, such as HUP"};
  }
  if (!arguments.Has("--signal")) return {};
  if (arguments.Text("--pid-file").empty()) return Error{"must name a file"}.In("--pid-file");
  const Result<int> signal = action::ParseSignal(arguments.Text("--signal"));
  if (!signal.ok()) return signal.error().In("--signal");
  return {};
}

}  // namespace

std::vector<Flag> CallFlags() {
  return {{"--check", "CMD", "Run this after each change; if it fails, nobody is told"},
          {"--exec", "CMD", "Run this to have the program reload"},
          {"--signal", "SIG", "Send this, such as HUP, to have the program reload"},
          {"--pid-file", "FILE", "With --signal: holds the program's process id"}};
}

bool HasCallFlags(const Arguments& arguments) {
  return std::ranges::any_of(CallFlags(),
                             [&](const Flag& flag) { return arguments.Has(flag.names); });
}

Result<Node> AgentFileOfCallFlags(const Arguments& arguments) {
  if (const Result<void> usage = CheckCallFlags(arguments); !usage.ok()) return usage.error();
  Json output = {{"name", "program"}, {"notifyInOrder", true}};
  for (const std::string_view flag : {"--check", "--exec"}) {
    if (!arguments.Has(flag)) continue;
    const Result<std::vector<std::string>> words = SplitWords(arguments.Text(flag));
    if (!words.ok()) return words.error().In(flag);
    if (flag == "--check") {
      output["check"] = *words;
    } else {
      output["notify"].push_back({{"exec", *words}});
    }
  }
  if (arguments.Has("--signal")) {
    output["notify"].push_back(
        {{"signal", arguments.Text("--signal")}, {"pidFile", arguments.Text("--pid-file")}});
  }
  return NodeFromJson({{"sources", WatchedSources(arguments)}, {"outputs", Json::array({output})}});
}

}  // namespace hotconf
