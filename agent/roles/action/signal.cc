#include "agent/roles/action/signal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <map>
#include <sstream>
#include <vector>

#include "base/core/files.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf::notify {
namespace {

// What /proc/PID/stat says. All zero if it cannot be read, as under hidepid.
struct ProcessFacts {
  std::string name;  // Cut to 15 bytes.
  bool zombie = false;
  pid_t parent = 0;
  uint64_t start_ticks = 0;
  uint64_t guarded_signals = 0;  // Blocked, ignored or caught.
};

std::string ReadProc(pid_t pid, std::string_view file) {
  Result<std::string> text = ReadFile(fmt::format("/proc/{}/{}", pid, file), 2 * kMiB);
  return text.ok() ? *std::move(text) : "";
}

ProcessFacts FactsOf(pid_t pid) {
  const std::string stat = ReadProc(pid, "stat");
  const size_t name_start = stat.find('(') + 1;
  const size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos) return {};
  const std::vector<std::string_view> rest = Split(std::string_view(stat).substr(name_end), ' ');
  const auto field = [&](size_t number) -> int64_t {  // As proc(5) numbers them.
    const Result<int64_t> value = ParseInt64(number - 2 < rest.size() ? rest[number - 2] : "");
    return value.ok() ? *value : 0;
  };
  return {.name = stat.substr(name_start, name_end - name_start),
          // A first thread that has ended shows as Z while the others run.
          .zombie = rest.size() > 1 && rest[1] == "Z" && field(20) <= 1,
          .parent = static_cast<pid_t>(field(4)),
          .start_ticks = static_cast<uint64_t>(field(22)),
          .guarded_signals = static_cast<uint64_t>(field(32) | field(33) | field(34))};
}

bool IsNamed(pid_t pid, const ProcessFacts& facts, const std::string& name) {
  if (facts.name == name) return true;
  if (!name.starts_with(facts.name) || facts.name.empty()) return false;
  // The kernel's name was cut short. A script's whole name is the second argument.
  std::istringstream arguments(ReadProc(pid, "cmdline"));
  std::string argument;
  for (int i = 0; i < 2 && std::getline(arguments, argument, '\0'); ++i) {
    if (std::filesystem::path(argument).filename() == name) return true;
  }
  return false;
}

bool IsStarting(const ProcessFacts& facts, const SignalAction& action) {
  const bool means_reload =
      action.number == SIGHUP || action.number == SIGUSR1 || action.number == SIGUSR2;
  if (!means_reload || (facts.guarded_signals >> (action.number - 1) & 1) != 0) return false;
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  const auto started = std::chrono::milliseconds(facts.start_ticks * 1000 / sysconf(_SC_CLK_TCK));
  const Duration age =
      std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec) - started;
  return age < action.grace;
}

using Processes = std::map<pid_t, ProcessFacts>;

Result<Processes> FromPidFile(const SignalAction& action) {
  const Result<std::string> text = ReadFile(action.pid_file, 4 * kKiB);
  if (!text.ok()) return Error{"the pid file: " + text.error().message};
  const Result<int32_t> pid = ParseInt32(Trim(Split(Trim(WithoutBom(*text)), '\n').front()));
  if (!pid.ok() || *pid <= 0) return Error{"the pid file does not start with a process id"};
  if (*pid == getpid()) {
    return Error{"the pid file names hotconf itself; in a pod, set shareProcessNamespace: true"};
  }
  const ProcessFacts facts = FactsOf(*pid);
  if (facts.zombie || (!action.process.empty() && !IsNamed(*pid, facts, action.process))) {
    return Error{fmt::format("the pid file is stale: process {} is not the program", *pid)};
  }
  return Processes{{*pid, facts}};
}

Result<Processes> FromName(const std::string& name) {
  Processes named;
  for (const std::filesystem::path& path : ListFolder("/proc")) {
    const Result<int32_t> pid = ParseInt32(path.filename().native());
    if (!pid.ok() || *pid == getpid()) continue;
    const ProcessFacts facts = FactsOf(*pid);
    if (!facts.zombie && IsNamed(*pid, facts, name)) named.emplace(*pid, facts);
  }
  Processes eldest = named;
  std::erase_if(eldest, [&](const auto& process) { return named.contains(process.second.parent); });
  if (!eldest.empty()) return eldest;
  return Error{"no process has that name; in a pod, set shareProcessNamespace: true"};
}

}  // namespace

Result<void> SendSignal(const SignalAction& action) {
  const Result<Processes> processes =
      action.pid_file.empty() ? FromName(action.process) : FromPidFile(action);
  if (!processes.ok()) return processes.error();
  Result<void> sent;
  for (const auto& [pid, facts] : *processes) {
    if (IsStarting(facts, action)) {
      sent = Error{fmt::format("process {} has just started, and has no handler yet", pid)};
    } else if (kill(pid, action.number) != 0) {
      const int failure = errno;
      sent = Error::FromErrno(fmt::format("cannot signal process {}", pid), failure);
    }
  }
  return sent;
}

}  // namespace hotconf::notify
