#pragma once

#include <optional>

#include "base/core/result.h"

namespace hotconf {

// While it lives, notes whether a system call on this thread failed for a reason that says nothing
// of the file, and may soon be over: no descriptor or memory left, or a disk or file server that
// does not answer. So work that reads many files and words its own errors can be tried again, and
// not be taken for a verdict on them. It hears of each failure from Error::FromErrno().
class PassingFaults {
 public:
  PassingFaults();
  PassingFaults(const PassingFaults&) = delete;
  PassingFaults& operator=(const PassingFaults&) = delete;
  ~PassingFaults();

  const std::optional<Error>& first() const { return first_; }

  // `error` was made of the system's error `number`.
  static void Note(const Error& error, int number);

 private:
  PassingFaults* const outer_;
  std::optional<Error> first_;
};

}  // namespace hotconf
