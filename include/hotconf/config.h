#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hotconf/error.h"
#include "hotconf/options.h"
#include "hotconf/snapshot.h"

namespace hotconf {

namespace library {  // No part of this interface.
class Session;
class Subscriber;
}  // namespace library

// What is not as the sources would have it. Nothing here holds a secret.
struct ConfigStatus {
  // Why the last change was rejected, which sources cannot be read, and what the first
  // configuration is waiting for.
  std::vector<std::string> errors;
  // The restart-only keys whose new values are being held back.
  std::vector<std::string> pending_restart;
};

// Keeps a callback subscribed. It may outlive its Config.
class [[nodiscard]] Subscription {
 public:
  Subscription() = default;
  explicit Subscription(std::shared_ptr<library::Subscriber> subscriber)
      : subscriber_(std::move(subscriber)) {}
  Subscription(Subscription&&) noexcept = default;
  Subscription& operator=(Subscription&& other) noexcept;
  ~Subscription() { Cancel(); }

  // Waits for a call that is running on another thread; none starts afterwards. The callback
  // itself may call this.
  void Cancel();

 private:
  std::shared_ptr<library::Subscriber> subscriber_;
};

// Watches sources, and keeps the last valid configuration in force. It installs no signal handler.
// Any thread may call its members.
//
// With ConfigOptions::loop, make and destroy it on that loop's thread. It keeps the loop alive;
// after destroying it, run the loop once more before closing that.
class Config {
 public:
  using Callback = std::function<void(const ConfigSnapshot&)>;

  // Returns once a configuration is in force. Throws ConfigError if the options or the
  // configuration are invalid, or after start_timeout. To wait, it runs ConfigOptions::loop, so
  // from inside one of that loop's callbacks start_timeout must be zero.
  explicit Config(const ConfigOptions& options);
  Config(const Config&) = delete;
  Config& operator=(const Config&) = delete;
  // Not from a subscribed callback.
  ~Config();

  // Takes a lock for as long as it takes to copy a pointer; ConfigReader takes none. Call it once
  // for each piece of work: two calls may straddle a change.
  [[nodiscard]] ConfigSnapshot Current() const;
  // Current().generation(), as one atomic load.
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }
  [[nodiscard]] ConfigStatus Status() const;

  // Calls `callback` now with what is in force, if anything is, and then on the Config's loop after
  // each change, so none is missed. Its calls never overlap. It should not block; what it throws on
  // the loop is logged.
  Subscription Subscribe(Callback callback) { return Subscribe({"**"}, std::move(callback)); }
  // The same, for changes to keys that match one of these globs.
  Subscription Subscribe(std::vector<std::string> keys, Callback callback);

  // Has every source read again, as SIGHUP does for the agent, and returns at once. Only a source
  // with `trigger: manual` needs it. Not for use inside a signal handler.
  void Reload();

 private:
  std::atomic<uint64_t> generation_ = 0;
  std::unique_ptr<library::Session> session_;
};

// One thread's view of a Config, for hot paths: between changes a read is one atomic load.
class ConfigReader {
 public:
  // `config` must outlive every call of Current().
  explicit ConfigReader(const Config& config) : config_(&config) {}

  // What this returns stays the same until the next call. Copy it to keep it for longer.
  const ConfigSnapshot& Current() {
    if (config_->generation() != cached_.generation()) cached_ = config_->Current();
    return cached_;
  }

 private:
  const Config* config_;
  ConfigSnapshot cached_;
};

}  // namespace hotconf
