#include "agent/roles/action/signal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <map>
#include <sstream>
#include <vector>

#include "base/core/files.h"
#include "base/core/stamp.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/process/process_facts.h"

namespace hotconf::action {
namespace {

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

// Those that have been sent to the process, and that it has yet to take.
uint64_t PendingSignals(pid_t pid) {
  constexpr std::string_view kLabel = "\nShdPnd:";
  const std::string status = ReadProc(pid, "status");
  const size_t at = status.find(kLabel);
  return at == std::string::npos ? 0 : std::strtoull(&status[at + kLabel.size()], nullptr, 16);
}

Duration AgeOf(const ProcessFacts& facts) {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  const auto started = std::chrono::milliseconds(facts.start_ticks * 1000 / sysconf(_SC_CLK_TCK));
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec) - started;
}

// Such a process did not write it: its number has been used again.
bool StartedAfter(const ProcessFacts& facts, const std::filesystem::path& file) {
  constexpr Duration kCoarsestStamp = std::chrono::seconds(1);
  std::error_code error;
  const Result<FileStamp> stamp = FileStamp::Of(AT_FDCWD, std::filesystem::canonical(file, error));
  return stamp.ok() && facts.start_ticks > 0 &&
         WallNow() - AgeOf(facts) > stamp->modified + kCoarsestStamp;
}

using Processes = std::map<pid_t, ProcessFacts>;

Result<Processes> FromPidFile(const SignalAction& action) {
  const Result<std::string> text = ReadFile(action.pid_file, 4 * kKiB);
  if (!text.ok()) return Error{"the pid file: " + text.error().message};
  const std::string_view lines = Trim(WithoutBom(*text));
  // As `nginx -t` leaves it while nginx is down.
  if (lines.empty()) return Error{"the pid file is empty; is the program running?"};
  const Result<int32_t> pid = ParseInt32(Trim(Split(lines, '\n').front()));
  if (!pid.ok() || *pid <= 0) return Error{"the pid file does not start with a process id"};
  if (*pid == getpid()) {
    return Error{"the pid file names hotconf itself; in a pod, set shareProcessNamespace: true"};
  }
  const ProcessFacts facts = FactsOf(*pid);
  if (facts.zombie || (!action.process.empty() && !IsNamed(*pid, facts, action.process))) {
    return Error{fmt::format("the pid file is stale: process {} is not the program", *pid)};
  }
  if (StartedAfter(facts, action.pid_file)) {
    return Error{
        fmt::format("the pid file is stale: process {} started after it was written; if the "
                    "clock has been set since, touch the file",
                    *pid)};
  }
  return Processes{{*pid, facts}};
}

// Part of a command that an output is running, as another output's `nginx -t` is.
bool IsOwnCommand(const ProcessFacts& facts) {
  return FactsOf(facts.group).parent == getpid() &&
         ReadProc(facts.group, "environ").find("HOTCONF_OUTPUT=") != std::string::npos;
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
  Processes others = eldest;
  std::erase_if(others, [](const auto& process) { return IsOwnCommand(process.second); });
  if (!others.empty()) return others;
  if (!eldest.empty()) return eldest;
  return Error{"no process has that name; in a pod, set shareProcessNamespace: true"};
}

}  // namespace

void SignalRound::Advance(Duration timeout) {
  if (action_.child && !child_) {
    outcome_ = Error{"it has ended"};
    return;
  }
  if (waiting_.empty()) {
    const Result<Processes> processes =
        child_                     ? Processes{{child_->listed_pid, FactsOf(child_->listed_pid)}}
        : action_.pid_file.empty() ? FromName(action_.process)
                                   : FromPidFile(action_);
    if (!processes.ok()) {
      outcome_ = processes.error();
      return;
    }
    ProcessIds still_there;
    for (const auto& [pid, facts] : *processes) {
      waiting_.push_back({{pid, facts.start_ticks}});
      if (catchers_.contains(waiting_.back().id)) still_there.insert(waiting_.back().id);
    }
    catchers_ = std::move(still_there);
  }
  const Duration waited = std::chrono::steady_clock::now() - began_;
  for (auto receiver = waiting_.begin(); receiver != waiting_.end();) {
    const Result<bool> taken = Deliver(*receiver, waited, timeout);
    if (!taken.ok()) failure_ = taken.error();
    receiver = !taken.ok() || *taken ? waiting_.erase(receiver) : receiver + 1;
  }
  if (waiting_.empty()) outcome_ = failure_;
}

// True once the process has taken the signal.
Result<bool> SignalRound::Deliver(Receiver& receiver, Duration waited, Duration timeout) {
  const pid_t pid = receiver.id.first;
  const uint64_t bit = SignalBit(action_.number);
  const bool reloads =
      action_.number == SIGHUP || action_.number == SIGUSR1 || action_.number == SIGUSR2;
  const auto not_yet = [&](Duration limit, std::string_view why) -> Result<bool> {
    if (waited < limit) return false;
    return Error{fmt::format("process {} {}", pid, why)};
  };
  // That the child takes a while to start is no failure.
  const Duration for_a_start = child_ ? timeout : Duration::zero();
  // In this order, a signal that has gone is judged by what came after it.
  const bool pending = receiver.sent && (PendingSignals(pid) & bit) != 0;
  const ProcessFacts facts = FactsOf(pid);
  const bool caught = (facts.caught & bit) != 0;
  const bool ignored = (facts.ignored & bit) != 0;
  if (facts.zombie || facts.start_ticks != receiver.id.second) {
    return receiver.sent ? Result<bool>(true) : not_yet({}, "has ended");
  }
  if (receiver.sent) {
    receiver.without_handler = receiver.without_handler || (pending && !caught);
    if (pending) return not_yet(timeout, "has not taken the signal");
    // One that waited while its handler was being set up may have been dropped.
    receiver.sent = !ignored && !(receiver.without_handler && caught);
    return receiver.sent;
  }

  if (caught) catchers_.insert(receiver.id);
  if (reloads && !caught) {
    if (catchers_.contains(receiver.id))
      return not_yet(timeout, "no longer has a handler for the signal");
    if (ignored) return not_yet(action_.grace, "ignores the signal");
    if ((facts.blocked & bit) == 0 && AgeOf(facts) < action_.grace) {
      return not_yet(for_a_start, "has just started, and has no handler yet");
    }
  }
  if (kill(child_ ? child_->pid : pid, action_.number) != 0) {
    const int failure = errno;
    return Error::FromErrno(fmt::format("cannot signal process {}", pid), failure);
  }
  receiver.sent = true;
  receiver.without_handler = !caught;
  return !reloads || (caught && (PendingSignals(pid) & bit) == 0);
}

}  // namespace hotconf::action
