#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "base/core/log.h"
#include "base/kube/client.h"
#include "config/snapshot.h"

namespace hotconf {

// Obeys the entries that are meant for hotconf itself (config/own_keys.h): log levels, the rate of
// API requests, and the hot-refresh switch. Loop thread only.
class OwnKeysListener {
 public:
  explicit OwnKeysListener(Log& log) : log_(log) {}

  // `client` may be null. Once it is not, it must stay the same.
  void OnSnapshot(const Snapshot& snapshot, kube::Client* client);

  // The gate between the sources and the verdict: whether a change is taken without being asked
  // for.
  bool hot_refresh() const { return hot_refresh_; }
  // For the status, while that is false.
  static std::string HotRefreshNote();

 private:
  Log& log_;
  bool hot_refresh_ = true;
  // The qps and burst that the client has been given.
  std::pair<std::optional<int32_t>, std::optional<int32_t>> rate_;
};

}  // namespace hotconf
