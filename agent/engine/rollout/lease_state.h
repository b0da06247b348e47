// What the fleet's shared Lease says of one source. Contents are known by their digests. Pure.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/halt/halt.h"

namespace hotconf::rollout {

// Workloads that share a Lease may give one name to sources of different places.
struct SourceKey {
  std::string name;
  std::string place;

  auto operator<=>(const SourceKey&) const = default;
};

struct Pass {
  std::string node;
  size_t wave = 0;  // Its index, or 0 for a stand-in.

  bool operator==(const Pass&) const = default;
};

// Content that has changed some node's files, and has not finished its rollout.
struct Trial {
  std::string digest;
  WallTime since;
  std::string begun_by;
  std::vector<Pass> passes;  // No more than some wave needs.
  // A node on which it has failed, and which has yet to learn whether the content was the cause.
  std::string doubted_by;

  bool operator==(const Trial&) const = default;
};

// Content that has finished its rollout.
struct GoodContent {
  std::string digest;
  WallTime since;
  bool passed = false;   // If not, it changed no files where it was taken.
  std::string revision;  // The name of its ControllerRevision, if it is to have one.
  std::string keeper;    // The node that makes that.

  bool operator==(const GoodContent&) const = default;
};

struct Pause {
  WallTime from;
  std::optional<WallTime> to;

  bool operator==(const Pause&) const = default;
};

// While the source has `from`, every node is to have `to`.
struct Undo {
  std::string from;
  std::string to;

  bool operator==(const Undo&) const = default;
};

// Each list has its oldest first.
struct LeaseState {
  std::string uid;  // Empty if the Lease does not exist.
  halt::Halts halts;
  std::vector<std::string> joint;  // Halted along with another source's, so to be tried singly.
  std::string promoted;
  std::vector<Trial> trials;
  std::vector<GoodContent> good;
  std::vector<Pause> pauses;
  std::optional<Undo> undo;

  // Each is null if there is none.
  const halt::Halt* HaltOf(std::string_view digest) const;
  const Trial* TrialOf(std::string_view digest) const;
  Trial* TrialOf(std::string_view digest);
  // The newest that is not halted, and not being tried for the first time.
  const GoodContent* LastGood() const;
  bool paused() const { return !pauses.empty() && !pauses.back().to; }

  // A halt outranks a promotion, and the first for a content stands.
  void Halt(const halt::Halt& halt);
  void Lift(const std::string& digest);
  void Promote(const std::string& digest);
  void SetPaused(bool pause, WallTime now);
  // Makes `to` the last good content. Requires it to be among `good`.
  void StartUndo(const Undo& wanted, WallTime now);
  // Adds what a Lease that has since been deleted had.
  void Recall(const LeaseState& earlier);

  bool operator==(const LeaseState&) const = default;
};

// Fails if a record is damaged or from a later version; a node must then not advance.
Result<LeaseState> ReadLeaseState(const kube::Lease& lease, const SourceKey& source);
// Leaves other sources' records alone. Halts past the newest `halts_kept` are dropped.
void WriteLeaseState(kube::Lease& lease, const SourceKey& source, const LeaseState& state,
                     size_t halts_kept);
// Those that it has any record of, but for halts and promotions.
std::vector<SourceKey> SourcesIn(const kube::Lease& lease);
// By the source's name. None if their record is damaged: waves then take their time.
std::map<std::string, std::string> ReadPromotions(const kube::Lease& lease);
// The way out of records that stop every node.
void RemoveDamagedRecords(kube::Lease& lease);

// For the state folder. The second throws Json::exception.
Json ToJson(const LeaseState& state);
LeaseState LeaseStateFromJson(const Json& json);

}  // namespace hotconf::rollout
