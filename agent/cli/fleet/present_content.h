#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/cli/fleet/pod_report.h"
#include "agent/engine/reload/source_content.h"
#include "agent/host/runtime/agent_file.h"
#include "base/kube/blocking_connection.h"

namespace hotconf::fleet {

// Names what a source has now, in the terms that its agents show. An edit of an object's metadata
// gives the same content another version, so it goes on watching for those. Loop thread only.
class PresentContent {
 public:
  // Blocks, and fills in the digest and versions of `goal`, which must outlive it, as must
  // `cluster`.
  Result<void> Read(AgentFile file, kube::BlockingConnection& cluster, ContentGoal& goal);

 private:
  void NoteVersions(ContentGoal& goal) const;

  RulesPtr rules_;
  SourceContent content_;
  std::unique_ptr<Source> watch_;
};

}  // namespace hotconf::fleet
