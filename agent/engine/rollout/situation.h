// The questions that Decide() and Amend() both ask. Private to this folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/engine/rollout/decision.h"

namespace hotconf::rollout {

class Situation {
 public:
  // All three must outlive it, and may change meanwhile.
  Situation(const Node& node, const Facts& facts, const LeaseState& lease)
      : record_(node.record), memory_(node.memory), facts_(facts), lease_(lease) {}

  // Whether the newest content may be taken, and if not, why.
  struct Gate {
    Decision::Leave leave = Decision::Leave::kNo;
    RolloutStatus::State state = RolloutStatus::State::kWaiting;
    std::string note;
    std::optional<WallTime> due;
    bool overdue = false;
    bool begins = false;  // This node is to go first, once the Lease says so.
  };
  Gate GateOfNewest();

  // Whether the Lease is known to be current, with all that it has had.
  bool readable() const { return facts_.access == Facts::Access::kRead && !memory_.lost_since; }
  // Null unless this node must keep off that content.
  const halt::Halt* HaltOf(const std::string& digest) const;
  // The halt, by this node, of content that gave the same files as the newest would.
  const halt::Halt* HaltOfTwin() const;
  // Here, itself or as a twin, and it is not yet to be tried again.
  bool NewestHasFailed() const;
  bool IsUndone() const { return lease_.undo && lease_.undo->from == facts_.newest; }
  // Whether the content taken is halted, has failed, or is not what an undo asks for.
  bool MustGiveBack() const;
  // Whether the content taken is of no use, and this node has had none that was.
  bool Stranded() const;
  // Whether it is one that this node had, with no finished content since.
  bool IsReturn(const std::string& digest) const;
  // Whether `digests`, all of one content, have the passes that `wave` needs.
  bool HasPasses(const std::vector<std::string>& digests, size_t wave) const;
  // When content first seen at `seen` has waited `after`, not counting pauses.
  WallTime DueTime(WallTime seen, Duration after) const;
  // How long an output takes to show what it makes of some content.
  Duration proving_time() const;
  // This node's turn within a second, so that a fleet does not write as one.
  Duration stagger() const;

  // If it has not, asks to be woken when it has.
  bool HasCome(WallTime time);
  const std::optional<WallTime>& wake() const { return wake_; }

 private:
  std::optional<Gate> GateBeforeWaves();
  Gate GateOfWave(size_t wave);
  Gate GateOfPasses(size_t wave, WallTime due);
  std::vector<std::string> NewestAndTwins() const;
  size_t CountPasses(const std::vector<std::string>& digests, size_t wave) const;
  bool ChangesFiles() const;

  const Record& record_;
  const Memory& memory_;
  const Facts& facts_;
  const LeaseState& lease_;
  std::optional<WallTime> wake_;
};

// Amend(), which also says when there may be more to add.
std::optional<WallTime> AmendAndWake(LeaseState& stored, const Node& node, const Facts& facts);

}  // namespace hotconf::rollout
