#include "watchers/file/file_source.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "base/core/lifetime.h"
#include "base/loop/fd_watch.h"
#include "base/loop/timer.h"
#include "base/loop/worker.h"
#include "watchers/file/scanner.h"
#include "watchers/source/settling.h"

namespace hotconf {
namespace {

bool SameState(const SourceState& a, const SourceState& b) {
  return a.loaded == b.loaded && a.objects == b.objects && a.missing == b.missing &&
         a.settling == b.settling && a.writing == b.writing && a.rewritten == b.rewritten &&
         a.fault == b.fault && a.notes == b.notes;
}

// Decides when to look. The scanner belongs to the worker during a look, and to the loop between
// looks, so it needs no lock.
class FileSource final : public Source {
 public:
  FileSource(Loop& loop, const FileOptions& options, const Limits& limits, OnChange on_change)
      : timing_(options.timing),
        on_change_(std::move(on_change)),
        settling_(timing_.confirm_delay),
        timer_(loop),
        worker_(loop) {
    scanner_ = std::make_unique<Scanner>(options, limits, WatchEvents(loop));
    Look({});
  }

  const SourceState& state() const override { return state_; }

  void Refresh(std::function<void()> done) override {
    waiting_.push_back({std::move(done), std::nullopt});
    if (!looking_) Look({});
  }

 private:
  struct Waiter {
    std::function<void()> done;
    std::optional<SteadyTime> first_look;
  };

  Result<UniqueFd> WatchEvents(Loop& loop) {
    Result<UniqueFd> descriptor = Inotify::OpenDescriptor();
    if (!descriptor.ok()) return descriptor;
    auto watch = FdWatch::Open(loop, descriptor->get(), {}, [this](FdWatch::Events) {
      if (scanner_->Drain()) Look({});
    });
    if (!watch.ok()) return watch.error();
    events_ = *std::move(watch);
    return descriptor;
  }

  void Look(Scanner::Request request) {
    looking_ = true;
    timer_.Stop();
    if (events_) events_->Want({});
    for (Waiter& waiter : waiting_) {
      if (waiter.first_look) continue;
      waiter.first_look = std::chrono::steady_clock::now();
      request.reread = true;
    }
    worker_.Submit([scanner = scanner_.get(), request] { return scanner->Look(request); },
                   [this](Scanner::Outcome outcome) { Finish(std::move(outcome)); });
  }

  void Finish(Scanner::Outcome outcome) {
    outcome.state.settling = settling_.After(outcome.retry_in.has_value());
    outcome.state.writing = outcome.held_open || (outcome.disturbed && outcome.state.settling);
    const bool changed = !SameState(state_, outcome.state);
    state_ = std::move(outcome.state);
    const std::vector<Waiter> answered = TakeAnswered(/*settled=*/!outcome.retry_in);
    looking_ = false;
    if (!outcome.failed) backoff_.Reset();
    if (outcome.again || (!waiting_.empty() && !waiting_.back().first_look)) {
      Look({});
    } else {
      const Duration interval = outcome.polling ? timing_.poll_interval : timing_.rescan_interval;
      if (outcome.failed) outcome.retry_in = backoff_.Next();
      timer_.Start(std::min(outcome.retry_in.value_or(interval), interval),
                   [this] { Look({.unprompted = true}); });
      if (events_) events_->Want({.readable = true});
    }
    if (changed) on_change_();
    const auto finish = [](const Waiter& waiter) { waiter.done(); };
    std::ranges::for_each(answered, lifetime_.Guard(finish));  // One may destroy the source.
  }

  // A refresh waits for held files to be confirmed, but not for a busy folder to fall quiet.
  std::vector<Waiter> TakeAnswered(bool settled) {
    const SteadyTime long_ago = std::chrono::steady_clock::now() - 2 * timing_.confirm_delay;
    const auto rest = std::ranges::find_if_not(waiting_, [&](const Waiter& waiter) {
      return waiter.first_look &&
             (settled || state_.fault || (state_.loaded && *waiter.first_look < long_ago));
    });
    std::vector<Waiter> answered(waiting_.begin(), rest);
    waiting_.erase(waiting_.begin(), rest);
    return answered;
  }

  const FileTiming timing_;
  const OnChange on_change_;
  SourceState state_;
  Settling settling_;
  std::vector<Waiter> waiting_;  // Oldest first.
  bool looking_ = false;
  Backoff backoff_{std::chrono::milliseconds(100), std::chrono::seconds(2)};
  std::unique_ptr<Scanner> scanner_;
  std::unique_ptr<FdWatch> events_;  // Null while polling.
  Timer timer_;
  Lifetime lifetime_;
  Worker worker_;
};

}  // namespace

std::unique_ptr<Source> OpenFileSource(Loop& loop, const FileOptions& options, const Limits& limits,
                                       Source::OnChange on_change) {
  return std::make_unique<FileSource>(loop, options, limits, std::move(on_change));
}

SourceState ReadLocalSource(const FileOptions& options, const Limits& limits) {
  Scanner scanner(options, limits, Error{"it is read once"});
  SourceState state;
  while (!state.loaded && !state.fault) state = scanner.Look({}).state;
  state.notes.clear();  // They are about watching.
  return state;
}

}  // namespace hotconf
