#include "agent/library/session.h"

#include <uv.h>

#include "agent/library/setup.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/loop/thread.h"

namespace hotconf::library {
namespace {

template <typename T>
T OrThrow(Result<T> result) {
  if (!result.ok()) throw ConfigError(result.error().ToString());
  return *std::move(result);
}

}  // namespace

Session::Session(const ConfigOptions& options, std::atomic<uint64_t>& generation)
    : generation_(generation),
      log_(SinkOf(options)),
      loop_(options.loop != nullptr ? std::make_unique<Loop>(options.loop)
                                    : std::make_unique<Loop>()),
      http_(*loop_) {
  Connect(SettingsOf(options));
  OnStatus();
  if (options.loop == nullptr) thread_ = StartThread([this] { loop_->Run(); });
}

Session::~Session() {
  if (!thread_.joinable()) return;
  loop_->Stop();
  thread_.join();
}

void Session::Connect(EngineSettings settings) {
  if (!settings.state_dir.empty()) state_ = OrThrow(StateDir::Open(settings.state_dir));
  if (settings.kubernetes) {
    settings.engine.cluster =
        OrThrow(kube::Client::Open(*loop_, http_, log_, *settings.kubernetes));
  }
  engine_ = std::make_unique<Engine>(
      *loop_, http_, log_, std::move(settings.engine),
      Engine::Options{.state = state_.get(),
                      .on_status = [this] { OnStatus(); },
                      .on_fatal = [this](const Errors& errors) { OnFatal(errors); }});
}

bool Session::StartHasEnded() const { return current_->generation > 0 || !fatal_.empty(); }

void Session::AwaitStart(Duration timeout) {
  timeout = std::min<Duration>(timeout, std::chrono::years(100));  // A deadline must not overflow.
  std::unique_lock lock(mutex_);
  if (thread_.joinable()) {
    changed_.wait_for(lock, timeout, [this] { return StartHasEnded(); });
  } else {
    Timer deadline(*loop_);
    uv_update_time(loop_->uv());
    deadline.Start(timeout, [this] { loop_->Post([] {}); });  // As in WakeWaiter().
    while (!StartHasEnded() && deadline.active()) {
      lock.unlock();
      uv_run(loop_->uv(), UV_RUN_ONCE);
      lock.lock();
    }
  }
  if (current_->generation > 0) return;
  if (!fatal_.empty()) throw ConfigError(ToString(fatal_));
  throw ConfigError("no configuration after " + FormatDuration(timeout) + ": " +
                    Join(status_.errors, "; "));
}

SnapshotPtr Session::Current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

ConfigStatus Session::Status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

void Session::Add(const std::shared_ptr<Subscriber>& subscriber) {
  const std::lock_guard lock(mutex_);
  std::erase_if(subscribers_, [](const auto& other) { return other.expired(); });
  subscribers_.push_back(subscriber);
}

void Session::Reload() {
  loop_->Post([this] { engine_->Reload(nullptr); });
}

void Session::WakeWaiter() {
  changed_.notify_all();
  // AwaitStart() may be running the loop: a task keeps this turn of it from blocking.
  if (current_->generation == 0) loop_->Post([] {});
}

Errors Session::Faults() const {
  const EngineStatus status = engine_->Status();
  Errors faults = status.problems;
  if (const std::optional<Rejection>& rejection = status.last_rejection) {
    faults.insert(faults.begin(), rejection->errors.begin(), rejection->errors.end());
  }
  for (const std::string& awaited : status.waiting_for) {
    faults.push_back({"waiting for " + awaited});
  }
  return faults;
}

void Session::OnFatal(const Errors& errors) {
  const std::lock_guard lock(mutex_);
  fatal_ = errors;
  WakeWaiter();
}

// The values and the status change together, so that each explains the other.
void Session::OnStatus() {
  const SnapshotPtr snapshot = engine_->store().Current();
  ConfigStatus status;
  for (const Error& fault : Faults()) status.errors.push_back(fault.ToString());
  for (const Hold& hold : snapshot->holds) status.pending_restart.push_back(hold.key);
  SnapshotPtr before;  // Freed outside the lock.
  {
    const std::lock_guard lock(mutex_);
    WakeWaiter();
    before = std::exchange(current_, snapshot);
    status_ = std::move(status);
    generation_.store(snapshot->generation, std::memory_order_release);
  }
  if (before->generation != snapshot->generation) Deliver(snapshot);
}

void Session::Deliver(const SnapshotPtr& snapshot) {
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<Subscriber>> subscribers = subscribers_;
  lock.unlock();
  for (const auto& weak : subscribers) {
    try {
      if (const auto subscriber = weak.lock()) subscriber->Offer(snapshot);
    } catch (const std::exception& error) {
      log_.Get("library").Error("a subscriber threw", {{"error", error.what()}});
    } catch (...) {
      log_.Get("library").Error("a subscriber threw");
    }
  }
}

}  // namespace hotconf::library
