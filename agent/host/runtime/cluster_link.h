#pragma once

#include <memory>
#include <string>

#include "agent/host/runtime/agent_file.h"
#include "base/kube/client.h"

namespace hotconf {

// A client, and the settings that came with it. All null or empty if there is no cluster.
struct Cluster {
  std::shared_ptr<kube::Client> client;
  std::string node_name;
  std::string section;  // As AgentFile::kubernetes_text.
};
using ClusterPtr = std::shared_ptr<const Cluster>;

// The process's one connection to an API server. A reload may bring it in, but not change it.
// Control loop only.
class ClusterLink {
 public:
  ClusterLink(Loop& loop, net::HttpClient& http, Log& log) : loop_(loop), http_(http), log_(log) {}

  // The cluster that `file` would run with. A new one lasts only while the result is kept, unless
  // it is committed, so a file that is refused fixes nothing. Reloads that overlap share it.
  Result<ClusterPtr> For(const AgentFile& file);
  // The file that `cluster` is for has come into force. True if that brings the cluster in.
  bool Commit(const ClusterPtr& cluster);

 private:
  Loop& loop_;
  net::HttpClient& http_;
  Log& log_;
  ClusterPtr in_force_;
  std::weak_ptr<const Cluster> newest_;  // That, or else one that a reload is trying.
};

}  // namespace hotconf
