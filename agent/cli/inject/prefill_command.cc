#include <unistd.h>

#include <filesystem>

#include "agent/cli/inject/commands.h"
#include "agent/cli/inject/nodes.h"
#include "agent/host/daemon/daemon.h"

namespace hotconf::inject {
namespace {

constexpr const char* kPrefillDetails =
    R"(A check that reads the files of several outputs cannot pass while any of them has none. Run ahead
of the agent, this writes each folder that has no ..data yet, with no check and no call. Folders
that have files keep them. It waits for its sources, as the kubelet does. `hotconf inject` uses it.)";

// False if no output is left.
bool KeepFirstWrites(Node& file, const std::filesystem::path& base) {
  Erase(file, "stateDir");
  std::vector<Node>& outputs = MakeList(file, "outputs");
  std::erase_if(outputs, [&](const Node& output) {
    const Node& folder = At(output, {"directory"});
    return folder.is_null() || std::filesystem::exists(base / folder.text / "..data");
  });
  for (Node& output : outputs) {
    for (const char* key : {"check", "notify", "restart", "verify"}) Erase(output, key);
  }
  return !outputs.empty();
}

ExitCode Prefill(const Arguments& arguments, const std::vector<Feature>& features) {
  const auto path = std::filesystem::absolute(arguments.Text("--config")).lexically_normal();
  Result<Node> file = ParseAgentFile(path);
  if (!file.ok()) return Fail(file.error());
  if (!KeepFirstWrites(*file, path.parent_path())) return ExitCode::kOk;
  LogStream log(STDERR_FILENO, LogFormat::kJson);
  const auto load = [&](Errors& errors) {
    return ReadAgentFile(*file, path.parent_path(), features, errors, path);
  };
  return RunDaemon(log, {.load = load, .once = true, .once_timeout = std::chrono::hours(24)});
}

}  // namespace

Command PrefillCommand(const std::vector<Feature>& features) {
  return {"prefill",
          "Give each empty output its first files, unchecked",
          kPrefillDetails,
          {{"-c,--config", "FILE", "The agent file", /*required=*/true}},
          [&features](const Arguments& arguments) { return Prefill(arguments, features); }};
}

}  // namespace hotconf::inject
