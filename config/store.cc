#include "config/store.h"

namespace hotconf {

void SnapshotStore::Publish(SnapshotPtr next) {
  const std::lock_guard lock(mutex_);
  current_.swap(next);  // The old one is freed by the caller, outside the lock.
  publications_.fetch_add(1, std::memory_order_release);
}

SnapshotPtr SnapshotStore::Current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

}  // namespace hotconf
