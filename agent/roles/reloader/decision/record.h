// What is stored about a workload, so that a later process can tell what its pods have. Pure.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "agent/roles/reloader/decision/source.h"
#include "agent/roles/reloader/decision/workload.h"
#include "base/core/result.h"

namespace hotconf::reloader {

// What one source held when the pods began. The digests of a Secret are keyed with its UID, which
// is stored nowhere here.
struct Baseline {
  enum class State {
    kContent,
    kNeverThere,
    kDeleted,  // The pods began while it was gone.
    kUnknown,
  };

  State state = State::kUnknown;
  std::string whole;
  std::string used;  // Of what takes a restart to change. Empty if that could not be told.
  bool followed = false;

  bool operator==(const Baseline&) const = default;
};

using Baselines = std::map<SourceId, Baseline>;

// The value of each marker in a workload, by its JSON Pointer.
using Markers = std::map<std::string, std::string>;

// The pods that go on running during a pause of ours, while the template has newer markers.
struct PausedPods {
  std::string shape;
  Baselines baselines;
  Markers markers;

  bool operator==(const PausedPods&) const = default;
};

struct Record {
  std::string uid;
  // As in Workload.
  std::string shape;
  int64_t generation = 0;
  int64_t replicas = 0;
  Baselines baselines;
  // By shape: those of pods that another hand's rollout has yet to replace, and that undoing it
  // would keep. Never of the shape that a restart has replaced: whoever undoes that means it.
  std::map<std::string, Baselines> old_pods;
  std::optional<WallTime> paused_at;  // While a pause of ours lasts.
  std::optional<PausedPods> paused_pods;
  int64_t runs = 0;  // Grows with each Job that is made from a CronJob.
  // The manifest that is to replace a Job, from before its deletion until it has been created.
  std::string successor;

  // Whether its pods have been replaced since. The shape alone also changes when an upgrade of
  // Kubernetes fills in a new default.
  bool IsOutdatedBy(const Workload& workload) const {
    return shape != workload.shape() && generation != workload.generation();
  }
  bool operator==(const Record&) const = default;
};

using Records = std::map<WorkloadKey, Record>;

std::string EncodeRecords(const Records& records);
Result<Records> DecodeRecords(std::string_view text);

}  // namespace hotconf::reloader
