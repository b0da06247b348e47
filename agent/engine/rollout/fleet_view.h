#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/halt/halt.h"
#include "base/kube/cache.h"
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
};

// What the Lease says of some content.
struct Standing {
  std::optional<halt::Halt> halt;
  bool promoted = false;
  WallTime trusted_from;  // Before this, a halt may still be on its way.
};

// All that an agent knows of its fleet: its own Node's labels, and one Lease. Each costs one watch,
// which starts when it is first asked for. Loop thread only.
class FleetView {
 public:
  using Subscription = std::shared_ptr<std::function<void()>>;

  // The client must outlive it.
  FleetView(kube::Client& client, FleetOptions options)
      : client_(client), options_(std::move(options)) {}

  // `on_change` is called for as long as the result is kept.
  [[nodiscard]] Subscription Subscribe(std::function<void()> on_change);

  const FleetOptions& options() const { return options_; }
  const std::string& node() const { return options_.node; }
  // As last seen. Nothing until the Node has been seen.
  const std::optional<Labels>& labels();
  // Why labels() may be out of date.
  std::optional<Error> NodeProblem() const;
  void RefreshNode(std::function<void()> done);

  // Fails unless the Lease is known to be current: with kNotFound while the first look lasts.
  Result<Standing> StandingOf(const std::string& source, const std::string& digest);
  // Has `halt` written to the Lease, and kept there until this is called again for its subject.
  void Record(const std::string& source, std::optional<halt::Halt> halt);
  std::optional<Error> WriteProblem() const;

 private:
  kube::WatchedLease& lease();
  void OnNodeChange();
  void OnLeaseChange();
  void Notify();

  kube::Client& client_;
  const FleetOptions options_;
  std::vector<std::weak_ptr<std::function<void()>>> subscribers_;
  std::optional<Labels> labels_;
  std::map<std::string, halt::Halt> owed_;
  bool lease_lost_ = false;
  WallTime trusted_from_;
  std::unique_ptr<kube::Cache<Labels>> node_;
  std::unique_ptr<kube::WatchedLease> lease_;
};

}  // namespace hotconf::rollout
