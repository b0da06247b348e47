#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "agent/engine/settings/engine_settings.h"
#include "agent/library/subscriber.h"
#include "hotconf/config.h"

namespace hotconf::library {

// What is behind a Config: an engine on a loop, and a copy of what it last said for other threads
// to read. The threads that may call it are those of Config.
class Session {
 public:
  // Keeps `generation` equal to that of Current(). Throws ConfigError.
  Session(const ConfigOptions& options, std::atomic<uint64_t>& generation);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Throws ConfigError unless a configuration comes into force within `timeout`.
  void AwaitStart(Duration timeout);

  SnapshotPtr Current() const;
  ConfigStatus Status() const;
  void Add(const std::shared_ptr<Subscriber>& subscriber);
  void Reload();

 private:
  void Connect(EngineSettings settings);
  bool StartHasEnded() const;  // Requires mutex_.

  // Loop thread only.
  void WakeWaiter();  // Requires mutex_.
  Errors Faults() const;
  void OnFatal(const Errors& errors);
  void OnStatus();
  void Deliver(const SnapshotPtr& snapshot);

  std::atomic<uint64_t>& generation_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  SnapshotPtr current_ = std::make_shared<const Snapshot>();  // Guarded by mutex_.
  ConfigStatus status_;                                       // Guarded by mutex_.
  Errors fatal_;                                              // Guarded by mutex_.
  std::vector<std::weak_ptr<Subscriber>> subscribers_;        // Guarded by mutex_.

  Log log_;
  std::unique_ptr<Loop> loop_;
  net::HttpClient http_;
  std::unique_ptr<StateDir> state_;
  std::unique_ptr<Engine> engine_;
  std::thread thread_;  // Runs loop_, unless that is the caller's.
};

}  // namespace hotconf::library
