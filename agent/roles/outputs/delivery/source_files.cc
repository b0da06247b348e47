#include <utility>

#include "agent/roles/outputs/delivery/facts.h"
#include "agent/roles/outputs/delivery/transition.h"

namespace hotconf::delivery {

void Transition::On(const Diverged& diverged) {
  progress_.diverged = diverged.now;
  if (diverged.now && progress_.looked) record_.exposed = true;
}

// A change that was pending may have been read, and may never be offered.
void Transition::On(const Unsettled& unsettled) {
  progress_.writing = unsettled.writing;
  if (unsettled.pending) {
    progress_.pending_since = progress_.pending_since.value_or(now_);
  } else if (const auto since = std::exchange(progress_.pending_since, std::nullopt)) {
    On(Rewritten{*since});
  }
}

// Only once for each offer, since the check or the call may itself be what writes the file.
void Transition::On(const Rewritten& rewritten) {
  const bool called = IsBeingTold(delivery_) || progress_.called_until > rewritten.since;
  const bool checked = RunningJob(delivery_, Task::kCheckStaged) != nullptr ||
                       RunningJob(delivery_, Task::kCheckInPlace) != nullptr ||
                       progress_.checked_until > rewritten.since;
  if ((!called && !checked) || std::exchange(progress_.repeated, true)) return;
  JudgeAfresh();
  record_.exposed = record_.exposed || called;
}

// What has failed or passed until now, or is about to, did so beside other files than were offered.
void Transition::JudgeAfresh() {
  On(Retry{});
  if (record_.live) record_.live->checked_by.clear();
  if (record_.fallback) record_.fallback->checked_by.clear();
  Cancel(Task::kCheckStaged);
  Cancel(Task::kCheckInPlace);
  // One that has failed while staged goes on only because the old files have failed too.
  const bool excused = progress_.change && !change().staged_failure.empty();
  if (excused && RunningJob(delivery_, Task::kSwap) == nullptr) EndChange();
}

}  // namespace hotconf::delivery
