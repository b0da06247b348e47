#pragma once

#include <functional>
#include <thread>

namespace hotconf {

// Starts a thread that is never chosen for a signal to the process, which may be somebody else's
// program.
std::thread StartThread(std::function<void()> run);

}  // namespace hotconf
