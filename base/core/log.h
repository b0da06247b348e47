// Structured logging: one line an event, with users' text only in escaped fields.
#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace hotconf {

// The numbers are those that a `log.level` entry may give.
enum class LogLevel { kDebug = -1, kInfo, kWarn, kError, kDpanic, kPanic, kFatal };
inline constexpr std::array<std::string_view, 7> kLogLevelNames = {
    "debug", "info", "warn", "error", "dpanic", "panic", "fatal"};
enum class LogFormat { kText, kJson };

// Levels by logger name; "" is the root. Logger `a.b` takes the first of `a.b`, `a` and "".
using LogLevels = std::map<std::string, LogLevel, std::less<>>;

struct LogField {
  LogField(std::string_view field, std::string_view text) : name(field), value(text) {}
  template <std::integral T>
  LogField(std::string_view field, T number)
      : name(field),
        value(std::same_as<T, bool> ? (number ? "true" : "false") : std::to_string(number)),
        is_json(true) {}
  // `json` must be valid JSON on one line.
  static LogField Raw(std::string_view field, std::string_view json);

  std::string_view name;
  std::string value;
  bool is_json = false;
};

class Log;

// A named handle on a Log, which must outlive it. Cheap to copy; any thread.
class Logger {
 public:
  using Fields = std::initializer_list<LogField>;

  bool Enabled(LogLevel level) const { return level >= level_->load(std::memory_order_relaxed); }

  void Debug(std::string_view text, Fields fields = {}) const {
    Write(LogLevel::kDebug, text, fields);
  }
  void Info(std::string_view text, Fields fields = {}) const {
    Write(LogLevel::kInfo, text, fields);
  }
  void Warn(std::string_view text, Fields fields = {}) const {
    Write(LogLevel::kWarn, text, fields);
  }
  void Error(std::string_view text, Fields fields = {}) const {
    Write(LogLevel::kError, text, fields);
  }

 private:
  friend class Log;  // A Logger points into the Log that made it.
  Logger(const Log& log, std::string_view name, const std::atomic<LogLevel>& level)
      : log_(&log), name_(name), level_(&level) {}
  void Write(LogLevel level, std::string_view text, Fields fields) const;

  const Log* log_;
  std::string_view name_;
  const std::atomic<LogLevel>* level_;
};

// Where lines go, and the level of each logger. Any thread.
class Log {
 public:
  // Gets each line without its newline, on the thread that logged it.
  using Sink = std::function<void(LogLevel, std::string_view line)>;
  static Sink StandardError();

  // A null sink discards everything.
  explicit Log(Sink sink = nullptr, LogFormat format = LogFormat::kText)
      : sink_(std::move(sink)), format_(format) {}

  Logger Get(std::string_view name);
  // Replaces all levels. A logger that none of them reaches is at kInfo.
  void SetLevels(LogLevels levels);
  void Write(LogLevel level, std::string_view logger, std::string_view text,
             Logger::Fields fields) const;

 private:
  LogLevel LevelOf(std::string_view name) const;

  const Sink sink_;
  const LogFormat format_;
  std::mutex mutex_;
  LogLevels levels_;                                                   // Guarded by mutex_.
  std::map<std::string, std::atomic<LogLevel>, std::less<>> loggers_;  // Guarded by mutex_.
};

}  // namespace hotconf
