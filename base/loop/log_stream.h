#pragma once

#include <cstdint>
#include <memory>
#include <thread>

#include "base/core/log.h"
#include "base/core/time.h"

namespace hotconf {

// A Log on an open descriptor, for which nobody who logs has to wait. Lines for anything but a
// regular file queue for a thread of its own, since O_NONBLOCK would also change the stream for the
// other processes that have it. If the reader stays away they are dropped, and a line says how many
// once it is back. Lines for systemd's journal start with their priority. Any thread.
class LogStream {
 public:
  // `fd` must stay open for as long as the process lives.
  LogStream(int fd, LogFormat format);
  LogStream(const LogStream&) = delete;
  LogStream& operator=(const LogStream&) = delete;
  // Waits for the reader to take what is queued, but for no more than a minute, or as Hurry() says.
  ~LogStream();

  Log& log() { return log_; }
  uint64_t dropped_lines() const;
  // Somebody is waiting for the process to end, so the reader gets only a few seconds.
  void Hurry();

 private:
  class Queue;

  std::shared_ptr<Queue> queue_;  // Shared with the writer, which may be stuck for good.
  std::thread writer_;
  Log log_;
};

}  // namespace hotconf
