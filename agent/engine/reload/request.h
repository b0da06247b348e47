// What an engine can be asked for, and what it answers.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/reload/source_set.h"
#include "agent/engine/reload/verdict_input.h"
#include "base/kube/client.h"

namespace hotconf {

struct EngineConfig {
  RulesPtr rules;
  std::vector<SourceSpec> sources;
  // Needed by a source in a cluster. An engine keeps the first that comes into force, and must be
  // given no other while that, or one that a reload is still trying, lives.
  std::shared_ptr<kube::Client> cluster;
  bool persist_secrets = false;
  ReleasePolicy release = ReleasePolicy::kByOutput;
  HistoryLimits history;
  rollout::FleetOptions fleet;  // A change waits for as long as any source uses the earlier one.
  // sourceTimeout: how long a start from saved state, or a reload, waits for a silent source.
  Duration source_timeout = std::chrono::seconds(10);
};

// The answer to a request. Errors mean that it was refused, or that a source could not be read or
// was set aside, so that not all that was asked for is in force.
struct ReloadOutcome {
  SnapshotPtr snapshot;  // In force afterwards.
  Errors errors;
  Errors warnings;
};

// What is to replace an engine's settings and sources. It is adopted or dropped whole.
struct Replacement {
  using Adopted = std::function<void(const rollout::FleetOptions& in_force)>;

  EngineConfig config;
  SourceSet sources;  // May use config.cluster, so it is destroyed first.
  Adopted adopted;
};

struct ReloadRequest {
  using Done = std::function<void(const ReloadOutcome&)>;

  Trigger trigger = Trigger::kChange;
  uint64_t generation = 0;                           // To roll back to.
  std::optional<std::vector<OutputValue>> released;  // Of a release. Nothing: all.
  std::unique_ptr<Replacement> replacement;          // Of a reload, or for a template.
  std::vector<Done> done;                            // Any may be null.
  std::vector<std::string> unanswered;  // The sources that have yet to finish reading again.
};

}  // namespace hotconf
