#pragma once

#include <functional>
#include <memory>

#include "base/core/files.h"
#include "base/loop/fd_watch.h"

namespace hotconf {

// Takes the signals that are for a supervised program. Unlike a SignalWatch, it knows who sent
// each. They stay blocked for good, so open it on the main thread, before any library starts one.
class SignalInbox {
 public:
  using Callback = std::function<void(int signal, bool from_terminal)>;

  Result<void> Open(Loop& loop, Callback callback);

 private:
  UniqueFd fd_;
  std::unique_ptr<FdWatch> watch_;
};

}  // namespace hotconf
