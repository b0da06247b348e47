#include "base/process/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include "base/core/text.h"
#include "base/loop/thread.h"

namespace hotconf {
namespace {

constexpr size_t kChunkBytes = 16 * kKiB;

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

// uv_spawn() would copy our page tables, pass on descriptors that we inherited, and take SIGCHLD
// from a program that embeds us.
// A descriptor of -1 is /dev/null.
Result<pid_t> Spawn(const ProcessOptions& options, int in, int out, int err) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] : {std::pair(in, STDIN_FILENO), std::pair(out, STDOUT_FILENO),
                                 std::pair(err, STDERR_FILENO)}) {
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
  posix_spawnattr_setflags(&attributes, (options.foreground ? 0 : POSIX_SPAWN_SETSID) |
                                            POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> arguments = options.arguments;
  std::vector<std::string> variables = Environment(options.environment);
  pid_t pid = 0;
  const int failure =
      posix_spawnp(&pid, arguments.front().c_str(), &actions, &attributes,
                   NullTerminated(arguments).data(), NullTerminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return Error::FromErrno("cannot run " + Quote(arguments.front()), failure);
  return pid;
}

struct Pipe {
  UniqueFd ours;  // Does not block.
  UniqueFd theirs;
};

Result<Pipe> OpenPipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Error::FromErrno("cannot make a pipe", errno);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Pipe{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

// What a command has left running would die of its first write to a pipe that nobody reads. So
// `cat` reads it for as long as there is a writer, which may be longer than this process lives.
void Drain(UniqueFd pipe) {
  pollfd state{pipe.get()};
  if (poll(&state, 1, 0) == 1) return;  // It has been hung up.
  fcntl(pipe.get(), F_SETFL, 0);
  const Result<pid_t> reader = Spawn({.arguments = {"cat"}, .directory = "/"}, pipe.get(), -1, -1);
  StartThread([reader, rest = std::make_shared<UniqueFd>(std::move(pipe))] {
    if (reader.ok()) TEMP_FAILURE_RETRY(waitpid(*reader, nullptr, 0));
    std::array<char, kChunkBytes> chunk;
    while (TEMP_FAILURE_RETRY(read(rest->get(), chunk.data(), chunk.size())) > 0) continue;
  }).detach();
}

}  // namespace

std::string ProcessResult::Ending() const {
  if (timed_out) return "timed out";
  if (signal != 0) return fmt::format("was ended by signal {}", signal);
  return fmt::format("exited with status {}", exit_code);
}

Process::Process(Loop& loop, const ProcessOptions& options, Done done)
    : max_output_bytes_(options.max_output_bytes),
      spare_survivors_(options.spare_survivors),
      done_(std::move(done)),
      timer_(loop) {
  if (const Result<void> started = Start(loop, options); started.ok()) {
    timer_.Start(options.timeout, [this] { OnTimeout(); });
  } else {
    Abandon();
    timer_.Start({}, [this, error = started.error()] { Finish(error); });
  }
}

Process::~Process() { Abandon(); }

Result<void> Process::Start(Loop& loop, const ProcessOptions& options) {
  if (options.arguments.empty()) return Error{"the command is empty"};
  Result<Pipe> out = OpenPipe();
  if (!out.ok()) return out.error();
  Result<Pipe> err = OpenPipe();
  if (!err.ok()) return err.error();
  const Result<pid_t> pid =
      Spawn(options, options.reads_input ? STDIN_FILENO : -1, out->theirs.get(),
            options.foreground ? STDERR_FILENO : err->theirs.get());
  if (!pid.ok()) return pid.error();
  pid_ = *pid;
  UniqueFd exit(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  if (!exit.valid()) return Error::FromErrno("cannot watch a child process", errno);

  Result<void> watching;
  const auto watch = [&](Watched& watched, UniqueFd fd, FdWatch::Callback callback) {
    watched.fd = std::move(fd);
    auto opened = FdWatch::Open(loop, watched.fd.get(), {.readable = true}, std::move(callback));
    if (opened.ok()) {
      watched.watch = *std::move(opened);
    } else {
      watching = opened.error();
    }
  };
  watch(out_, std::move(out->ours), [this](FdWatch::Events) { Collect(out_, result_.out); });
  watch(err_, std::move(err->ours), [this](FdWatch::Events) { Collect(err_, result_.err); });
  watch(exit_, std::move(exit), [this](FdWatch::Events) { OnExit(); });
  return watching;
}

bool Process::Collect(Watched& stream, std::string& text) const {
  std::array<char, kChunkBytes> chunk;
  const ssize_t count = TEMP_FAILURE_RETRY(read(stream.fd.get(), chunk.data(), chunk.size()));
  if (count == 0) stream.watch.reset();
  if (count <= 0) return false;
  const size_t kept = std::min<size_t>(count, max_output_bytes_ - text.size());
  text.append(chunk.data(), kept);
  return true;
}

void Process::OnExit() {
  // Until the child is reaped its number cannot be reused, so this reaches only its own group.
  if (!spare_survivors_) kill(-pid_, SIGKILL);
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(std::exchange(pid_, 0), &status, 0)) < 0) {
    return Finish(Error::FromErrno("cannot learn how a child process ended", errno));
  }
  if (WIFEXITED(status)) result_.exit_code = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) result_.signal = WTERMSIG(status);
  // A survivor may hold a pipe open, or keep filling it, so this waits for no end of file.
  while (Collect(out_, result_.out) && result_.out.size() < max_output_bytes_) continue;
  while (Collect(err_, result_.err) && result_.err.size() < max_output_bytes_) continue;
  for (Watched* stream : {&out_, &err_}) {
    stream->watch.reset();
    if (spare_survivors_) Drain(std::move(stream->fd));
  }
  Finish(std::move(result_));
}

void Process::OnTimeout() {
  Abandon();
  result_.timed_out = true;
  Finish(std::move(result_));
}

void Process::Abandon() {
  exit_.watch.reset();
  if (pid_ == 0) return;
  if (kill(-pid_, SIGKILL) != 0) kill(pid_, SIGKILL);  // In the foreground it leads no group.
  // It may take long to die, in a stuck file system for one, and the loop must not wait for that.
  StartThread([pid = std::exchange(pid_, 0)] {
    TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  }).detach();
}

void Process::Finish(Result<ProcessResult> result) {
  timer_.Stop();
  for (Watched* watched : {&exit_, &out_, &err_}) {
    watched->watch.reset();
    watched->fd = UniqueFd();
  }
  std::exchange(done_, nullptr)(std::move(result));
}

Result<ProcessResult> RunProcess(const ProcessOptions& options) {
  Loop loop;
  Result<ProcessResult> result = ProcessResult{};
  const Process process(loop, options, [&](Result<ProcessResult> ended) {
    result = std::move(ended);
    loop.Stop();
  });
  loop.Run();
  return result;
}

}  // namespace hotconf
