#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "config/snapshot.h"
#include "hotconf/config.h"

namespace hotconf::library {

// A subscribed callback, and what it has seen. Any thread.
class Subscriber {
 public:
  Subscriber(std::vector<std::string> keys, Config::Callback callback)
      : keys_(std::move(keys)), callback_(std::move(callback)) {}

  // Calls back if `snapshot` is the first, or is newer than the last and differs in one of the
  // keys.
  void Offer(const SnapshotPtr& snapshot);
  // See Subscription::Cancel().
  void Cancel();

 private:
  const std::vector<std::string> keys_;
  const Config::Callback callback_;
  std::recursive_mutex mutex_;  // Held during a call, which may cancel.
  SnapshotPtr seen_;            // Guarded by mutex_.
  bool cancelled_ = false;      // Guarded by mutex_.
};

}  // namespace hotconf::library
