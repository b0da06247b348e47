// What follows from a delivery's state. Shared by Apply(), Next() and StatusOf(), so that what is
// done and what is said cannot disagree.
#pragma once

#include <optional>
#include <string>

#include "agent/roles/outputs/delivery/delivery.h"

namespace hotconf::delivery {

const Progress::Running* RunningJob(const Delivery& delivery, Task task, size_t target = 0);
const Rejection* RejectionOf(const Record& record, const std::string& id);
bool IsLive(const Record& record, const Version& version);
bool IsChecked(const Delivery& delivery, const Version& version);

// Whether the newest content has the restart-only values of a change that was undone.
bool IsSuspect(const Delivery& delivery);
// Which form of the offer to go for, even if it has been rejected. Null if there is none.
const Version* Aim(const Delivery& delivery);
// What keeps the newest content out, if anything does.
std::optional<Rejection> Obstacle(const Delivery& delivery);

// Whether the live version would get the blame if the program fell ill.
bool LiveIsOnTrial(const Record& record);
// Whether the next change has to wait for the end of that trial. A return to the fallback need not.
bool TrialHoldsUpDelivery(const Delivery& delivery);
bool CanRestore(const Delivery& delivery);
bool CopyIsCurrent(const Delivery& delivery);
// Since when work for `purpose` is owed, which may be later than now. Nothing if it is not.
std::optional<TimePoint> OwedFrom(const Delivery& delivery, Purpose purpose);

// Whether the files that the output only watches are no longer those of the live version.
bool WatchedFilesDiffer(const Delivery& delivery);
// The same, or it is not known which the live version goes with, as of files that were found.
bool WatchedFilesMayDiffer(const Delivery& delivery);
// Whether those may be what has made the program ill, which going back has then not mended.
bool WatchedFilesMayHarm(const Delivery& delivery);
// Whether a call would, or may, now give the program more or less than the live version.
bool ReadsOtherFiles(const Delivery& delivery);
bool MayReadOtherFiles(const Delivery& delivery);
// Whether the files in place are the live ones, and fit for the program to read. If the watched
// ones differ, each call has a check of its own.
bool MayCall(const Delivery& delivery);
// Whether a call or restart is in flight.
bool IsBeingTold(const Delivery& delivery);
bool CallIsOwed(const Delivery& delivery, size_t target);
bool RestartIsOwed(const Delivery& delivery);
bool GivenUp(const Call& call, const CallSettings& settings);
// Of a call that is owed, under `in_order`.
bool HoldsUpOthers(const Call& call, const CallSettings& settings);
// Whether no call or restart is owed.
bool ProgramIsTold(const Delivery& delivery);
// Whether each that is owed has been attempted, or waits for another.
bool ProgramWasTried(const Delivery& delivery);
// Whether the program has the live version, as far as this output can know.
bool LiveIsAcknowledged(const Delivery& delivery);
// Whether the program has the wanted values of the keys that are held for it.
bool ReleaseIsOwed(const Delivery& delivery);

}  // namespace hotconf::delivery
