// A fleet as its Leases show it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/engine/rollout/report.h"
#include "agent/role/role.h"
#include "base/kube/blocking_connection.h"

namespace hotconf::fleet {

struct AgentReport {
  std::string node;
  std::string pod;
  rollout::SourceReport of_source;
};

struct SourceRollout {
  rollout::SourceKey key;
  rollout::LeaseState lease;
  std::vector<AgentReport> agents;  // By node.
  std::string newest;               // What the source has. Empty if unknown.
  enum class Basis {
    kSource,      // It has been read, by the agent file or by where the reports say that it is.
    kReports,     // It could not be, so `newest` is what an agent saw last.
    kUnreported,  // It has been read, and no agent has reported what it has.
  } basis = Basis::kSource;

  // Whether it keeps content from any node, or any node still has that content. Nothing if neither
  // the reports nor the Lease can tell.
  std::optional<bool> Binds(const halt::Halt& halt) const;
  // Every digest that the Lease or an agent knows of.
  std::vector<std::string> Digests() const;
};

struct FleetState {
  kube::Lease lease;
  std::vector<SourceRollout> sources;  // Only the one that --source names, if it is given.
};

// What the flags of the `rollout` commands name. Blocking.
class Fleet {
 public:
  // Reads the agent file, if there is one, but contacts nothing. `arguments` must outlive it.
  Errors Open(const Arguments& arguments, const std::vector<Feature>& features);

  // With `mending`, damaged records are read as if they were gone.
  Result<FleetState> Read(bool mending = false);
  // The reports follow an agent's start and an edit by a moment, so this gives them a few seconds
  // if they are missing or behind.
  Result<FleetState> ReadCaughtUp(bool mending = false);
  // For a command that acts on the newest content. Fails if they stay behind, and warns if there is
  // no telling.
  Result<void> AwaitReports();
  // Applies `edit` to the source's part of the Lease as it then is. Returns what is stored.
  Result<rollout::LeaseState> Edit(const rollout::SourceKey& source, bool mending,
                                   const std::function<Result<void>(rollout::LeaseState&)>& edit);

  // Like "proxy/hotconf-rollout".
  std::string lease_name();

 private:
  struct Paced {
    rollout::SourceKey key;
    std::string digest;
  };

  Result<std::vector<rollout::Report>> ListReports();
  // Of what is at `place` now. Empty if that cannot be read.
  std::string StampNow(const kube::ObjectSourceOptions& place);
  void FindNewest(SourceRollout& source);

  kube::BlockingConnection cluster_;
  std::string lease_;
  std::string source_;
  size_t halts_kept_ = 0;
  bool digest_given_ = false;  // So nothing is to depend on reading the source.
  bool may_list_reports_ = true;
  std::optional<std::vector<Paced>> from_file_;
};

}  // namespace hotconf::fleet
