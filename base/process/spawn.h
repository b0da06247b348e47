// Starts and reaps children, and knows which of them have an owner. Any thread.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/core/files.h"
#include "base/core/result.h"

namespace hotconf {

struct SpawnOptions {
  enum class Leads { kSession, kGroup, kNothing };

  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  // Added to ours, replacing the same names.
  std::filesystem::path directory;                 // Empty: ours.
  Leads leads = Leads::kSession;
  // Its standard streams. -1 is /dev/null.
  int in = -1;
  int out = -1;
  int err = -1;
};

// A child with no other descriptor of ours, and no signal ignored or blocked. The caller owns it,
// and must pass it to Reap() or ReapLater().
Result<pid_t> Spawn(SpawnOptions options);
// Becomes readable when the child has ended.
Result<UniqueFd> OpenExitNotice(pid_t pid);
// Waits for it to end, and returns the status of waitpid().
Result<int> Reap(pid_t pid);
// It may take long to die, in a stuck file system for one, and a loop must not wait for that.
void ReapLater(pid_t pid);

// Reaps the children that have ended and have no owner. Returns false if one that has an owner was
// in the way: the kernel shows one at a time, so there may be more once that is gone.
bool ReapOrphans();

}  // namespace hotconf
