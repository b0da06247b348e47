#include "base/process/spawn.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <set>
#include <utility>

#include "base/core/text.h"
#include "base/loop/thread.h"

namespace hotconf {
namespace {

struct OwnedChildren {
  std::mutex mutex;           // Held while one is started, so that it is never seen without owner.
  std::multiset<pid_t> pids;  // A number may be used again just before it is struck off.
};

// Never destroyed, as a thread of ReapLater() may outlast main().
OwnedChildren& Owned() {
  static auto* const owned = new OwnedChildren;
  return *owned;
}

int FlagFor(SpawnOptions::Leads leads) {
  if (leads == SpawnOptions::Leads::kNothing) return 0;
  return leads == SpawnOptions::Leads::kGroup ? POSIX_SPAWN_SETPGROUP : POSIX_SPAWN_SETSID;
}

std::vector<std::string> Environment(const std::map<std::string, std::string>& extra) {
  std::vector<std::string> variables;
  for (char** ours = environ; *ours != nullptr; ++ours) {
    const std::string variable = *ours;
    if (!extra.contains(variable.substr(0, variable.find('=')))) variables.push_back(variable);
  }
  for (const auto& [name, value] : extra) variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

std::vector<char*> NullTerminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

// uv_spawn() would copy our page tables, pass on descriptors that we inherited, and take SIGCHLD
// from a program that embeds us.
Result<pid_t> Spawn(SpawnOptions options) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] :
       {std::pair(options.in, STDIN_FILENO), std::pair(options.out, STDOUT_FILENO),
        std::pair(options.err, STDERR_FILENO)}) {
    if (from >= 0) {
      posix_spawn_file_actions_adddup2(&actions, from, to);
    } else {
      posix_spawn_file_actions_addopen(&actions, to, "/dev/null", O_RDWR, 0);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!options.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, options.directory.c_str());
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           FlagFor(options.leads) | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string>& arguments = options.arguments;
  std::vector<std::string> variables = Environment(options.environment);
  pid_t pid = 0;
  const std::scoped_lock lock(Owned().mutex);
  const int failure =
      posix_spawnp(&pid, arguments.front().c_str(), &actions, &attributes,
                   NullTerminated(arguments).data(), NullTerminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return Error::FromErrno("cannot run " + Quote(arguments.front()), failure);
  Owned().pids.insert(pid);
  return pid;
}

Result<UniqueFd> OpenExitNotice(pid_t pid) {
  UniqueFd notice(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!notice.valid()) return Error::FromErrno("cannot watch a child process", errno);
  return notice;
}

Result<int> Reap(pid_t pid) {
  int status = 0;
  const int failure = TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? errno : 0;
  const std::scoped_lock lock(Owned().mutex);
  Owned().pids.extract(pid);
  if (failure != 0) return Error::FromErrno("cannot learn how a child process ended", failure);
  return status;
}

void ReapLater(pid_t pid) {
  StartThread([pid] { (void)Reap(pid); }).detach();
}

bool ReapOrphans() {
  const std::scoped_lock lock(Owned().mutex);
  while (true) {
    siginfo_t ended{};
    if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == 0)
      return true;
    if (Owned().pids.contains(ended.si_pid)) return false;
    waitpid(ended.si_pid, nullptr, WNOHANG);
  }
}

}  // namespace hotconf
