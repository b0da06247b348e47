#include "base/loop/log_stream.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "base/core/files.h"
#include "base/core/host.h"
#include "base/loop/thread.h"

namespace hotconf {
namespace {

// A burst may go far ahead of a reader that is at work. One that has stopped is owed less.
constexpr size_t kLogBytesWhileRead = 16 * kMiB;
constexpr size_t kLogBytesWhileStalled = kMiB;
constexpr Duration kLogStall = std::chrono::seconds(1);
constexpr Duration kLastLinesWait = std::chrono::minutes(1);
constexpr Duration kHurriedLastLinesWait = std::chrono::seconds(3);

int SyslogPriority(LogLevel level) {
  switch (level) {
    case LogLevel::kDebug:
      return LOG_DEBUG;
    case LogLevel::kInfo:
      return LOG_INFO;
    case LogLevel::kWarn:
      return LOG_WARNING;
    case LogLevel::kError:
      return LOG_ERR;
    default:
      return LOG_CRIT;
  }
}

}  // namespace

class LogStream::Queue {
 public:
  Queue(int fd, LogFormat format) : fd_(fd), format_(format) {
    struct stat stream {};
    if (fstat(fd, &stream) != 0) return;
    direct_ = S_ISREG(stream.st_mode);
    // The variable is inherited by programs whose streams lead elsewhere.
    journal_ =
        EnvironmentVariable("JOURNAL_STREAM") == fmt::format("{}:{}", stream.st_dev, stream.st_ino);
  }

  bool direct() const { return direct_; }

  uint64_t dropped() const {
    const std::lock_guard lock(mutex_);
    return dropped_;
  }

  void Add(LogLevel level, std::string_view line) {
    std::string framed = Frame(level, line);
    std::unique_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    if (lines_.empty()) progress_at_ = now;
    const bool stalled = now - progress_at_ > kLogStall;
    if (bytes_ >= (stalled ? kLogBytesWhileStalled : kLogBytesWhileRead)) return Drop(1);
    if (untold_ > 0) PushNotice();
    Push({std::move(framed)});
    if (!direct_) return changed_.notify_all();
    while (!lines_.empty()) WriteFirst(lock);
  }

  // The writer's thread.
  void Serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return closed_ || !lines_.empty(); });
      if (lines_.empty()) return;
      const bool written = WriteFirst(lock);
      if (written && lines_.empty() && untold_ > 0) PushNotice();
      if (lines_.empty()) changed_.notify_all();
    }
  }

  void Hurry() {
    const std::lock_guard lock(mutex_);
    patience_ = kHurriedLastLinesWait;
  }

  // False if lines are left, which the writer is still stuck on.
  bool Close() {
    std::unique_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
    return changed_.wait_for(lock, patience_, [this] { return lines_.empty(); });
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Line {
    std::string text;
    uint64_t tells_of = 0;  // Of a notice: how many dropped lines.
  };

  std::string Frame(LogLevel level, std::string_view line) const {
    return journal_ ? fmt::format("<{}>{}\n", SyslogPriority(level), line)
                    : fmt::format("{}\n", line);
  }

  void Drop(uint64_t count) {
    dropped_ += count;
    untold_ += count;
  }

  void Push(Line line) {
    bytes_ += line.text.size();
    lines_.push_back(std::move(line));
  }

  void PushNotice() {
    const uint64_t count = std::exchange(untold_, 0);
    Log(
        [&](LogLevel level, std::string_view line) {
          Push({Frame(level, line), count});
        },
        format_)
        .Write(LogLevel::kWarn, "agent", "log lines were dropped, as the log did not take them",
               {{"count", count}});
  }

  bool WriteFirst(std::unique_lock<std::mutex>& lock) {
    const Line& line = lines_.front();
    const bool written = (!torn_ || Write("\n", lock)) && Write(line.text, lock);
    if (!written) untold_ += line.tells_of;
    if (!written && line.tells_of == 0) Drop(1);
    bytes_ -= line.text.size();
    lines_.pop_front();
    return written;
  }

  bool Write(std::string_view text, std::unique_lock<std::mutex>& lock) {
    while (!text.empty()) {
      if (!direct_) lock.unlock();
      // In pieces, so that a slow reader of a long line is seen to be at work.
      const ssize_t count = WriteSome(direct_ ? text : text.substr(0, PIPE_BUF));
      if (!direct_) lock.lock();
      if (count <= 0) return false;
      progress_at_ = Clock::now();
      torn_ = text[count - 1] != '\n';
      text.remove_prefix(count);
    }
    return true;
  }

  // Blocks, also on a stream that another process has made non-blocking.
  ssize_t WriteSome(std::string_view text) const {
    while (true) {
      const ssize_t count = TEMP_FAILURE_RETRY(write(fd_, text.data(), text.size()));
      if (count >= 0 || errno != EAGAIN) return count;
      pollfd room{.fd = fd_, .events = POLLOUT};
      poll(&room, 1, -1);
    }
  }

  const int fd_;
  const LogFormat format_;
  bool direct_ = false;  // Whoever logs writes the line: a file has no reader to wait for.
  bool journal_ = false;

  mutable std::mutex mutex_;  // Guards all that follows.
  std::condition_variable changed_;
  std::deque<Line> lines_;  // The first may be being written.
  size_t bytes_ = 0;
  Clock::time_point progress_at_;
  uint64_t dropped_ = 0;
  uint64_t untold_ = 0;  // Dropped, and in no notice yet.
  bool torn_ = false;    // The last line was written only in part.
  bool closed_ = false;
  Duration patience_ = kLastLinesWait;
};

LogStream::LogStream(int fd, LogFormat format)
    : queue_(std::make_shared<Queue>(fd, format)),
      log_([&queue = *queue_](LogLevel level, std::string_view line) { queue.Add(level, line); },
           format) {
  if (!queue_->direct()) writer_ = StartThread([queue = queue_] { queue->Serve(); });
}

LogStream::~LogStream() {
  if (!writer_.joinable()) return;
  queue_->Close() ? writer_.join() : writer_.detach();
}

uint64_t LogStream::dropped_lines() const { return queue_->dropped(); }

void LogStream::Hurry() { queue_->Hurry(); }

}  // namespace hotconf
