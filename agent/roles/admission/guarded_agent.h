#pragma once

#include <memory>

#include "agent/engine/reload/previewer.h"
#include "agent/role/role.h"
#include "agent/roles/admission/guard_spec.h"

namespace hotconf::guard {

// Watches another agent's sources, and keeps what of them last passed the verdict, as that agent
// does. It publishes, logs and holds back nothing. Control loop only.
class GuardedAgent {
 public:
  // `host` must outlive it.
  GuardedAgent(const Host& host, const GuardSpec& spec);

  void Preview(const Proposal& proposal, Previewer::Done done);
  // Of its sources alone. That their content is invalid or absent is for that agent to report.
  RoleHealth health(const std::string& name) const;

 private:
  void Wake();
  void JudgeNewContent();

  const Host& host_;
  const RulesPtr rules_;
  Log silence_;  // Another agent's troubles are not to be taken for ours.
  SourceSet sources_;
  SnapshotPtr last_valid_ = std::make_shared<const Snapshot>();
  bool dirty_ = true;
  bool judging_ = false;
  Timer wake_;
  Previewer previewer_;
  Worker judge_;
};

}  // namespace hotconf::guard
