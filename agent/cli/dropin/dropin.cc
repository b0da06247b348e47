#include "agent/cli/dropin/dropin.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>

#include "agent/cli/dropin/reloader.h"
#include "agent/cli/dropin/tool.h"
#include "agent/host/admin/default_socket.h"
#include "agent/host/daemon/daemon.h"
#include "agent/host/runtime/agent.h"
#include "base/core/files.h"
#include "base/core/hash.h"

namespace hotconf::dropin {
namespace {

mode_t ModeOf(const std::filesystem::path& path) {
  struct stat facts {};
  return stat(path.c_str(), &facts) == 0 ? facts.st_mode : 0;
}

// The root may be read-only, and a key belongs on no disk.
Result<std::filesystem::path> FileInMemory(std::string_view text) {
  UniqueFd file(memfd_create("hotconf", MFD_CLOEXEC));
  if (!file.valid()) return Error::FromErrno("cannot be kept in memory", errno);
  if (const Result<void> written = WriteAll(file.get(), text); !written.ok())
    return written.error();
  return std::filesystem::path("/proc/self/fd") / std::to_string(file.Release());
}

Invocation ThisInvocation(const Arguments& flags) {
  Invocation invocation{
      .flags = flags,
      .directory = std::filesystem::current_path(),
      .umask = umask(0),
      .is_executable = [](const auto& path) { return access(path.c_str(), X_OK) == 0; },
      .mode_of = ModeOf,
      .read_file = [](const auto& path) { return ReadFile(path, kMiB); },
      .file_with = FileInMemory};
  umask(invocation.umask);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const size_t equals = text.find('=');
    invocation.variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return invocation;
}

AgentFile ReadTranslation(const Translation& translation, const std::filesystem::path& base,
                          const std::vector<Feature>& features, Errors& errors) {
  Errors found;
  AgentFile file = ReadAgentFile(NodeFromJson(translation.agent_file), base, features, found);
  for (const Error& error : found) errors.push_back(error.In("the agent file of --print-config"));
  // Each generation sets the log's levels. A default is obeyed, and is no output's file.
  file.schema.keys["log.level"] = {
      .name = "log.level",
      .fallback = MakeBytes(std::to_string(static_cast<int>(translation.log_level)))};
  file.schema.IndexKeys();
  return file;
}

// A pod's /dev/shm outlasts its containers, and can be written under a read-only root. Each
// invocation has a folder of its own. Empty if none can be had, which must not stop the tool.
std::filesystem::path RuntimeStateDir(const Translation& translation, const Logger& logger) {
  Result<std::filesystem::path> folder = admin::PrepareRuntimeFolder("/dev/shm");
  if (folder.ok()) {
    *folder /= Sha256(DumpJson(WithoutSecrets(translation.agent_file))).substr(0, 16);
    const Result<std::unique_ptr<StateDir>> usable = StateDir::Open(*folder);
    if (usable.ok()) return *folder;
    folder = usable.error();
  }
  logger.Warn("a call that is owed will not outlast this process",
              {{"error", folder.error().ToString()}});
  return {};
}

bool CallsHaveEnded(const Agent& agent) {
  for (const OutputStatus& output : agent.roles().outputs()) {
    for (const CallStatus& call : output.notify) {
      if (call.owed && !call.given_up) return false;
    }
  }
  return true;
}

void BeginLog(Log& log, const Errors& warnings, LogLevel level) {
  // Before the level is set, so that none can hide these.
  for (const Error& warning : warnings) {
    log.Get("options").Warn(warning.ToString(), {{"option", warning.key}});
  }
  log.SetLevels({{"", level}});
}

ExitCode RunAsReloader(const Arguments& flags) {
  const Invocation invocation = ThisInvocation(flags);
  Findings findings;
  const ReloaderSetup setup = ReadReloaderSetup(Options(invocation, findings));
  if (!findings.errors.empty()) return Fail(findings.errors, ExitCode::kUsage);
  LogStream stream(STDERR_FILENO, setup.log_format);
  BeginLog(stream.log(), findings.warnings, setup.log_level);
  return reloader::RunProcess(stream, setup.process);
}

ExitCode RunTool(const Tool& tool, const Arguments& flags, const std::vector<Feature>& features) {
  const Invocation invocation = ThisInvocation(flags);
  Findings findings;
  const Translation translation = Translate(tool, Options(invocation, findings));
  if (!findings.errors.empty()) return Fail(findings.errors, ExitCode::kUsage);
  std::filesystem::path state_dir;
  const auto load = [&](Errors& errors) {
    AgentFile file = ReadTranslation(translation, invocation.directory, features, errors);
    file.state_dir = state_dir;
    return file;
  };
  if (flags.Has("--print-config")) {
    PrintWarnings(findings.warnings);
    PrintJson(WithoutSecrets(translation.agent_file));
    load(findings.errors);
    return findings.errors.empty() ? ExitCode::kOk : Fail(findings.errors);
  }

  LogStream stream(STDERR_FILENO, translation.log_format);
  Log& log = stream.log();
  if (translation.remembers) state_dir = RuntimeStateDir(translation, log.Get("options"));
  BeginLog(log, findings.warnings, translation.log_level);
  for (const auto& [name, value] : translation.variables) setenv(name.c_str(), value.c_str(), 1);
  DaemonOptions options{.load = load,
                        .once = translation.ending != Translation::Ending::kNever,
                        .once_timeout = std::chrono::minutes(15),
                        .extras = translation.listener};
  if (translation.ending == Translation::Ending::kCalled) options.calls_ended = CallsHaveEnded;
  return RunDaemon(stream, options);
}

}  // namespace

std::vector<Command> Commands(const std::vector<Feature>& features) {
  std::vector<Command> commands;
  for (const Tool& tool : {ConfigmapReload(), PrometheusConfigReloader(), K8sSidecar()}) {
    Command& command = commands.emplace_back(tool.command);
    command.flags.push_back(
        {"--print-config", "", "Print the agent file that this stands for, without secrets"});
    command.details += "\n\nA link to hotconf that is named " + command.name + " does the same.";
    command.run = [tool, &features](const Arguments& flags) {
      return RunTool(tool, flags, features);
    };
  }
  commands.emplace_back(ReloaderCommand()).run = RunAsReloader;
  return commands;
}

}  // namespace hotconf::dropin
