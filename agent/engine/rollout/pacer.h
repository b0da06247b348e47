#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/engine/rollout/fleet_view.h"
#include "agent/engine/rollout/schedule.h"
#include "agent/engine/state/saved_state.h"
#include "base/core/log.h"
#include "base/loop/timer.h"

namespace hotconf::rollout {

struct RolloutStatus {
  // All but the first are of content that this node has not taken.
  enum class State {
    kCurrent,
    kWaiting,  // For its wave.
    kBlocked,  // The Lease or the Node cannot be read.
    kHalted,
    kDue,  // And so being judged, or rejected.
  };

  State state = State::kCurrent;
  std::string digest;          // Of that content, or else of what was taken.
  std::optional<size_t> wave;  // This node's, from 1.
  std::optional<WallTime> due;
  std::optional<halt::Halt> halt;  // Of `digest`, even if this node has taken it.
  std::optional<Error> problem;
  std::string note;  // For people. Empty if there is nothing to say.
};

// The word of the status and the metrics.
std::string_view NameOf(RolloutStatus::State state);

// Decides when this node takes each content of one source. Contents are known by their digests.
// Loop thread only.
class Pacer {
 public:
  struct Hooks {
    std::function<void()> admitted_changed;
    std::function<void()> changed;  // Status() or record() has.
  };

  // `fleet` must outlive it.
  Pacer(Loop& loop, Logger logger, FleetView& fleet, std::string source, Schedule schedule,
        Hooks hooks);

  const RolloutRecord& record() const { return record_; }
  void Restore(RolloutRecord record);
  // The contents that may be judged now. None means any: there is nothing yet to keep instead.
  std::vector<std::string> Admitted() const;

  // The source has `digest`, which is not among Admitted().
  void Defer(const std::string& digest);
  // `digest` has passed the verdict, and is in force as of `generation`.
  void Accept(const std::string& digest, uint64_t generation);
  // Something failed on this node at `generation`, having worked at `last_good_generation`. If the
  // content taken came between them, it is halted.
  void ReportFailure(uint64_t last_good_generation, uint64_t generation, const std::string& reason);

  RolloutStatus Status() const;

 private:
  // Whether the content taken has neither failed nor can still be halted ahead of a wave.
  bool TakenIsProven() const;
  void DescribeWaiting(const Result<Standing>& standing, RolloutStatus& status) const;
  void Reconsider();

  Logger logger_;
  FleetView& fleet_;
  const std::string source_;
  const Schedule schedule_;
  const Hooks hooks_;
  RolloutRecord record_;
  bool restored_ = false;     // What is taken was taken by an earlier process.
  bool unscheduled_ = false;  // It was taken at the start, for want of anything else.
  bool due_ = false;
  std::string logged_note_;
  Timer timer_;
  FleetView::Subscription subscription_;
};

}  // namespace hotconf::rollout
