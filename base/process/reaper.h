#pragma once

#include "base/loop/signal_watch.h"
#include "base/loop/timer.h"

namespace hotconf {

// Makes this process the parent of its descendants' orphans, as process 1 is anyway, and reaps
// them. Takes SIGCHLD, so it is not for a program that embeds us. Loop thread only.
class Reaper {
 public:
  explicit Reaper(Loop& loop);

 private:
  void Sweep();

  Timer again_;
  SignalWatch ended_;
};

}  // namespace hotconf
