// What /proc says of a process. Any thread.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace hotconf {

// What /proc/PID/stat says. All zero if it cannot be read, as under hidepid.
struct ProcessFacts {
  std::string name;  // Cut to 15 bytes.
  bool zombie = false;
  pid_t parent = 0;
  pid_t group = 0;
  uint64_t start_ticks = 0;
  // Sets of signals.
  uint64_t blocked = 0;
  uint64_t ignored = 0;
  uint64_t caught = 0;
};

// That signal's place in those sets.
constexpr uint64_t SignalBit(int signal) { return uint64_t{1} << (signal - 1); }

ProcessFacts FactsOf(pid_t pid);
// /proc/PID/FILE. Empty if it cannot be read.
std::string ReadProc(pid_t pid, std::string_view file);
// The number under which /proc lists the process of that pidfd, or 0.
pid_t ListedPid(int pidfd);

}  // namespace hotconf
