// Runs another program. There is never a shell: each argument reaches the program as it is.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/core/files.h"
#include "base/core/result.h"
#include "base/core/time.h"
#include "base/loop/fd_watch.h"
#include "base/loop/loop.h"
#include "base/loop/timer.h"

namespace hotconf {

struct ProcessOptions {
  // The program, which is looked for on our own $PATH unless it has a slash, and its arguments.
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  // Added to ours, replacing the same names.
  std::filesystem::path directory;                 // Empty: ours.
  Duration timeout = std::chrono::seconds(30);
  size_t max_output_bytes = 64 * kKiB;  // Of each stream. The rest is read and dropped.
  // Leaves alone what the program has started, if it ends by itself: for one that starts a daemon.
  // What that writes to the streams that it inherited is dropped.
  bool spare_survivors = false;
  // For a program that talks to the user: it stays in our process group, so that Ctrl-C reaches it,
  // and has our standard error and, with `reads_input`, our standard input.
  bool foreground = false;
  bool reads_input = false;
};

struct ProcessResult {
  int exit_code = -1;  // -1 unless it exited.
  int signal = 0;      // The signal that ended it, other than at the timeout.
  bool timed_out = false;
  std::string out;
  std::string err;

  bool ok() const { return exit_code == 0; }
  // "exited with status 1", "was ended by signal 9" or "timed out". Quotes no output.
  std::string Ending() const;
  void SetEnding(int wait_status);
};

// A child in a session of its own, with /dev/null as input, no other descriptor of ours, and no
// signal ignored or blocked. Its whole process group is killed when it ends, at the timeout, and
// when this is destroyed. Installs no signal handler. Loop thread only.
class Process {
 public:
  // An error means that the program could not be started.
  using Done = std::function<void(Result<ProcessResult>)>;

  // Calls `done` once, never from in here and never after destruction. `done` may destroy this.
  Process(Loop& loop, const ProcessOptions& options, Done done);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  const std::string& err_so_far() const { return result_.err; }

 private:
  struct Watched {
    UniqueFd fd;
    std::unique_ptr<FdWatch> watch;
  };

  Result<void> Start(Loop& loop, const ProcessOptions& options);
  // One read. False once there is nothing more for now.
  bool Collect(Watched& stream, std::string& text) const;
  void OnExit();
  void OnTimeout();
  void Abandon();
  void Finish(Result<ProcessResult> result);

  const size_t max_output_bytes_;
  const bool spare_survivors_;
  Done done_;
  pid_t pid_ = 0;  // 0 once reaped, when the number may be another's.
  Watched exit_;
  Watched out_;
  Watched err_;
  Timer timer_;
  ProcessResult result_;
};

// The same on a loop of its own, blocking. Any thread.
Result<ProcessResult> RunProcess(const ProcessOptions& options);

}  // namespace hotconf
