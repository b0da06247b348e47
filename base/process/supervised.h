#pragma once

#include <sys/types.h>

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/process/process.h"

namespace hotconf {

// As a shell reports a death by that signal.
constexpr int ExitCodeOfSignal(int signal) { return 128 + signal; }

// A child that has our standard streams, runs for as long as it likes, and does not outlive this
// process, however that ends. It leads a process group, which is killed when it ends. Under a
// terminal it stays in our group instead, so that input and job control work. Loop thread only.
class Supervised {
 public:
  using Done = std::function<void(const ProcessResult&)>;

  // Calls `done` once, when its group is gone too, and never after destruction. `done` may destroy
  // this. `environment` is added to ours.
  static Result<std::unique_ptr<Supervised>> Start(
      Loop& loop, const std::vector<std::string>& arguments,
      const std::map<std::string, std::string>& environment, Done done);

  Supervised(Loop& loop, pid_t pid, bool shares_our_group, Done done);
  Supervised(const Supervised&) = delete;
  Supervised& operator=(const Supervised&) = delete;
  ~Supervised();

  pid_t pid() const { return pid_; }
  // Its number in /proc, which may be mounted for another PID namespace. 0 if it has none there.
  pid_t listed_pid() const { return listed_pid_; }
  bool shares_our_group() const { return shares_our_group_; }
  // Asks the kernel, so it may be true before `done` is called.
  bool HasEnded() const;
  // To it alone. Does nothing once it has ended.
  void Signal(int signal) const;

 private:
  Result<void> Tether();
  Result<void> Watch(Loop& loop);
  void OnExit();
  void AwaitGroup(const ProcessResult& result, int looks_left);

  const pid_t pid_;
  const bool shares_our_group_;
  pid_t listed_pid_ = 0;
  bool reaped_ = false;
  Done done_;
  std::array<UniqueFd, 2> tether_;
  UniqueFd exit_notice_;
  std::unique_ptr<FdWatch> watch_;
  Timer timer_;
};

}  // namespace hotconf
