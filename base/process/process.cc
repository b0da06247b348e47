#include "base/process/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include "base/loop/thread.h"
#include "base/process/spawn.h"

namespace hotconf {
namespace {

constexpr size_t kChunkBytes = 16 * kKiB;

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
  const Result<pid_t> reader = Spawn({.arguments = {"cat"}, .directory = "/", .in = pipe.get()});
  StartThread([reader, rest = std::make_shared<UniqueFd>(std::move(pipe))] {
    if (reader.ok()) (void)Reap(*reader);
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

void ProcessResult::SetEnding(int wait_status) {
  exit_code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1;
  signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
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
  const Result<pid_t> pid = Spawn(
      {.arguments = options.arguments,
       .environment = options.environment,
       .directory = options.directory,
       .leads = options.foreground ? SpawnOptions::Leads::kNothing : SpawnOptions::Leads::kSession,
       .in = options.reads_input ? STDIN_FILENO : -1,
       .out = out->theirs.get(),
       .err = options.foreground ? STDERR_FILENO : err->theirs.get()});
  if (!pid.ok()) return pid.error();
  pid_ = *pid;
  Result<UniqueFd> exit = OpenExitNotice(pid_);
  if (!exit.ok()) return exit.error();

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
  watch(exit_, *std::move(exit), [this](FdWatch::Events) { OnExit(); });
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
  const Result<int> status = Reap(std::exchange(pid_, 0));
  if (!status.ok()) return Finish(status.error());
  result_.SetEnding(*status);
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
  ReapLater(std::exchange(pid_, 0));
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
