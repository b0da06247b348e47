#include "base/process/supervised.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "base/process/process_facts.h"
#include "base/process/spawn.h"

namespace hotconf {

Result<std::unique_ptr<Supervised>> Supervised::Start(
    Loop& loop, const std::vector<std::string>& arguments,
    const std::map<std::string, std::string>& environment, Done done) {
  const bool terminal = UniqueFd(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)).valid();
  const Result<pid_t> pid =
      Spawn({.arguments = arguments,
             .environment = environment,
             .leads = terminal ? SpawnOptions::Leads::kNothing : SpawnOptions::Leads::kGroup,
             .in = STDIN_FILENO,
             .out = STDOUT_FILENO,
             .err = STDERR_FILENO});
  if (!pid.ok()) return pid.error();
  auto child = std::make_unique<Supervised>(loop, *pid, terminal, std::move(done));
  if (const Result<void> tethered = child->Tether(); !tethered.ok()) return tethered.error();
  if (const Result<void> watched = child->Watch(loop); !watched.ok()) return watched.error();
  return child;
}

Supervised::Supervised(Loop& loop, pid_t pid, bool shares_our_group, Done done)
    : pid_(pid), shares_our_group_(shares_our_group), done_(std::move(done)), timer_(loop) {}

Supervised::~Supervised() {
  if (reaped_) return;
  Signal(SIGKILL);
  ReapLater(pid_);
}

bool Supervised::HasEnded() const {
  pollfd notice{.fd = exit_notice_.get(), .events = POLLIN};
  return poll(&notice, 1, 0) > 0;
}

void Supervised::Signal(int signal) const {
  if (!reaped_) kill(pid_, signal);
}

// When either end of this pipe is closed, as by our death, the kernel tells the owner of the other,
// here with SIGKILL. PR_SET_PDEATHSIG would miss the rest of the group, and is lost when a program
// changes its user.
Result<void> Supervised::Tether() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Error::FromErrno("cannot make a pipe", errno);
  tether_ = {UniqueFd(ends[0]), UniqueFd(ends[1])};
  for (const int end : ends) {
    if (fcntl(end, F_SETOWN, shares_our_group_ ? pid_ : -pid_) != 0 ||
        fcntl(end, F_SETSIG, SIGKILL) != 0 || fcntl(end, F_SETFL, O_ASYNC) != 0) {
      return Error::FromErrno("cannot tie a child process to this one", errno);
    }
  }
  return {};
}

Result<void> Supervised::Watch(Loop& loop) {
  Result<UniqueFd> notice = OpenExitNotice(pid_);
  if (!notice.ok()) return notice.error();
  exit_notice_ = *std::move(notice);
  listed_pid_ = ListedPid(exit_notice_.get());
  auto watch = FdWatch::Open(loop, exit_notice_.get(), {.readable = true},
                             [this](FdWatch::Events) { OnExit(); });
  if (!watch.ok()) return watch.error();
  watch_ = *std::move(watch);
  return {};
}

void Supervised::OnExit() {
  constexpr int kMostLooks = 200;
  watch_.reset();
  // Until the child is reaped its number cannot be reused, so this reaches only its own group.
  if (!shares_our_group_) kill(-pid_, SIGKILL);
  reaped_ = true;
  const Result<int> status = Reap(pid_);
  ProcessResult result{.exit_code = EXIT_FAILURE};
  if (status.ok()) result.SetEnding(*status);
  AwaitGroup(result, shares_our_group_ ? 0 : kMostLooks);
}

// What it has left may still hold a port or a lock that its successor needs.
void Supervised::AwaitGroup(const ProcessResult& result, int looks_left) {
  if (looks_left == 0 || kill(-pid_, 0) != 0) return std::exchange(done_, nullptr)(result);
  timer_.Start(std::chrono::milliseconds(5),
               [this, result, looks_left] { AwaitGroup(result, looks_left - 1); });
}

}  // namespace hotconf
