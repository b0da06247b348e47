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
  // What the source has by the agent file, or else by the latest report. Empty if unknown.
  std::string newest;

  // Whether it keeps content from any node, or any node still has that content.
  bool Binds(const halt::Halt& halt) const;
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

  kube::BlockingConnection cluster_;
  std::string lease_;
  std::string source_;
  size_t halts_kept_ = 0;
  std::optional<std::vector<Paced>> from_file_;
};

}  // namespace hotconf::fleet
