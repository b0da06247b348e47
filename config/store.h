#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "config/snapshot.h"

namespace hotconf {

// Holds the configuration in force. Readers see one whole generation, never a mix of two. It
// starts with an empty snapshot of generation 0, so no reader gets null.
class SnapshotStore {
 public:
  // Control thread only. `next` has passed the verdict; nothing here can refuse it.
  // A Current() that starts after this returns sees `next` or something newer.
  void Publish(SnapshotPtr next);

  // Any thread; takes a lock for as long as it takes to copy a pointer. Call once per request and
  // keep the result: two calls may straddle a reload.
  [[nodiscard]] SnapshotPtr Current() const;

  // Any thread. Changes with each Publish().
  uint64_t publications() const { return publications_.load(std::memory_order_acquire); }

 private:
  mutable std::mutex mutex_;
  SnapshotPtr current_ = std::make_shared<const Snapshot>();  // Guarded by mutex_.
  std::atomic<uint64_t> publications_ = 0;
};

// One thread's cached view of a store, for hot paths: between reloads a read is one atomic load.
class SnapshotReader {
 public:
  explicit SnapshotReader(const SnapshotStore& store)
      : store_(store), seen_(store.publications()), cached_(store.Current()) {}

  // The reference is good until the next call. Copy the pointer to keep the snapshot for longer.
  const SnapshotPtr& Current() {
    if (const uint64_t now = store_.publications(); now != seen_) {
      seen_ = now;
      cached_ = store_.Current();
    }
    return cached_;
  }

 private:
  const SnapshotStore& store_;
  uint64_t seen_;
  SnapshotPtr cached_;
};

}  // namespace hotconf
