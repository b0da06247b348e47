#include "agent/library/subscriber.h"

#include <algorithm>

#include "base/core/text.h"
#include "config/diff.h"

namespace hotconf::library {

void Subscriber::Offer(const SnapshotPtr& snapshot) {
  const std::lock_guard lock(mutex_);
  if (cancelled_ || snapshot->generation <= (seen_ ? seen_->generation : 0)) return;
  const SnapshotPtr before = std::exchange(seen_, snapshot);
  const auto wanted = [this](const Change& change) {
    return !change.only_respells() && MatchesAnyGlob(keys_, change.key);
  };
  if (before && std::ranges::none_of(Changes(before->values, snapshot->values), wanted)) return;
  callback_(ConfigSnapshot(snapshot));
}

void Subscriber::Cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
}

}  // namespace hotconf::library
