#pragma once

#include <functional>

namespace hotconf {

// Calls `take` until it gives true, or for a second. Blocking, so for a start or a worker.
//
// A process that was killed a moment ago may still have its locks and sockets: one of its threads
// is in a sync, or a command that it was starting has yet to close its copies of them. That must
// not be taken for a second agent.
bool TakeFromPredecessor(const std::function<bool()>& take);

}  // namespace hotconf
