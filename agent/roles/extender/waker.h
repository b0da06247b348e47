#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/extender/options.h"
#include "agent/roles/extender/situation.h"
#include "agent/roles/extender/verdicts.h"
#include "base/kube/client.h"
#include "base/kube/rights.h"
#include "base/loop/timer.h"
#include "base/loop/worker.h"

namespace hotconf::extender {

inline constexpr std::string_view kWokenAnnotation = "hotconf/woken-at";

// The scheduler parks a refused pod for five minutes unless the pod or the cluster changes. This
// remembers the pods that were refused every node, and annotates one as soon as any of those nodes
// would pass. Control loop only, but for Note().
class Waker {
 public:
  static void AddRights(kube::Rights& rights);

  Waker(const Host& host, Logger logger);

  // Enabling it requires an API server.
  void Configure(const WakeOptions& options);
  void OnChange(const Situation& situation);
  // Any thread.
  void Note(const scheduling::Pod& pod, std::span<const scheduling::Candidate> nodes,
            const Verdicts& verdicts);

  const std::optional<Error>& problem() const { return problem_; }
  Json Describe() const;
  void Measure(Metrics& metrics) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Blocked {
    scheduling::Pod pod;
    std::string nodes;  // The names that it was refused, with commas between them.
    Clock::time_point since = Clock::now();

    bool IsFree(const Situation& situation) const;
  };
  using BlockedPtr = std::shared_ptr<const Blocked>;

  struct Entry {
    enum class State { kUnchecked, kChecked, kQueued };

    BlockedPtr blocked;
    State state = State::kUnchecked;
  };

  void Remember(const BlockedPtr& blocked);
  // Null if the pod has been forgotten, or refused again, since.
  Entry* Find(const BlockedPtr& blocked);
  void Check();
  void OnChecked(const std::vector<BlockedPtr>& freed);
  void WakeNext();
  void OnPatched(const BlockedPtr& blocked, const Result<kube::ApiResponse>& answer);
  void SetProblem(std::optional<Error> problem);

  Host host_;
  Logger logger_;
  WakeOptions options_;
  std::atomic<bool> enabled_ = false;
  Situation situation_;
  std::map<std::string, Entry> pods_;  // By Pod::Id().
  std::deque<BlockedPtr> queue_;
  bool checking_ = false;
  bool waking_ = false;  // A patch is in flight, or the pause after one is running.
  uint64_t woken_ = 0;
  uint64_t overflowed_ = 0;
  std::optional<Error> problem_;
  Backoff backoff_{std::chrono::seconds(1), std::chrono::seconds(30)};
  Timer pause_;
  Timer expiry_;
  net::Call call_;
  Lifetime lifetime_;
  Worker worker_;
};

}  // namespace hotconf::extender
