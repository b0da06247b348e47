#include "base/process/reaper.h"

#include <sys/prctl.h>

#include <csignal>

#include "base/process/spawn.h"

namespace hotconf {

Reaper::Reaper(Loop& loop) : again_(loop), ended_(loop, SIGCHLD, [this] { Sweep(); }) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Sweep();  // A script that has exec'ed us may have left some.
}

void Reaper::Sweep() {
  if (!ReapOrphans()) again_.Start(std::chrono::milliseconds(5), [this] { Sweep(); });
}

}  // namespace hotconf
