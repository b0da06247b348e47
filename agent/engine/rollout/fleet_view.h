#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/rollout/reporter.h"
#include "base/kube/cache.h"
#include "base/kube/events.h"
#include "base/kube/selector.h"
#include "base/kube/watched_lease.h"

namespace hotconf::rollout {

inline constexpr std::string_view kDefaultLease = "hotconf-rollout";

// The agent file's `rollouts` section, and this node's name.
struct FleetOptions {
  std::string node;
  std::string lease{kDefaultLease};
  size_t halts_kept = halt::kDefaultKept;
  // After the Lease was out of reach: the time for a node that failed meanwhile to say so.
  Duration grace = std::chrono::seconds(45);
  size_t revisions = 10;
  bool read_only = false;  // For `run --once`, which stays for no verdict of a program.
};

// All that an agent knows of its fleet: its own Node's labels, and one Lease. Each costs one watch,
// which starts when it is first asked for. Loop thread only.
class FleetView {
 public:
  // A source's part in it, for as long as it is kept. Only a paced one has more than `on_change`.
  struct Member {
    std::function<void()> on_change;
    SourceKey source;
    std::function<void(LeaseState&)> amend;  // Must be pure.
    bool recalls = false;                    // The Lease is to be made again, even if empty.
    bool on_trial = false;
    bool lacks_content = false;
    std::optional<SourceReport> report;
  };
  using Subscription = std::shared_ptr<Member>;

  // For labels(), where `options.node` may be unknown; and for a paced member.
  static void AddNodeRights(const FleetOptions& options, kube::Rights& rights);
  static void AddLeaseRights(const FleetOptions& options, kube::Rights& rights);

  // Both must outlive it.
  FleetView(kube::Client& client, Log& log, FleetOptions options);

  [[nodiscard]] Subscription Subscribe(std::function<void()> on_change);
  // A member has changed: writes what is now owed.
  void Update();
  // Calls every member's `on_change`.
  void Notify();

  kube::Client& client() const { return client_; }
  kube::EventRecorder& events() { return events_; }
  const FleetOptions& options() const { return options_; }
  // As last seen. Nothing until the Node has been seen.
  const std::optional<Labels>& labels();
  // Why labels() may be out of date.
  std::optional<Error> NodeProblem() const;
  void RefreshNode(std::function<void()> done);

  // Sets the facts that are the Lease's and the other members' to tell.
  void Describe(const SourceKey& source, Facts& facts);
  // Why the Lease cannot be read or written, and why the report cannot be written.
  Errors LeaseProblems(const SourceKey& source) const;

 private:
  std::vector<Subscription> Members() const;
  void OnNodeChange();

  kube::Client& client_;
  const FleetOptions options_;
  std::vector<std::weak_ptr<Member>> members_;
  std::optional<Labels> labels_;
  kube::EventRecorder events_;
  Reporter reporter_;
  std::unique_ptr<kube::Cache<Labels>> node_;
  std::unique_ptr<kube::WatchedLease> lease_;
};

}  // namespace hotconf::rollout
