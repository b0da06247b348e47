#include "agent/engine/reload/own_keys_listener.h"

#include "config/own_keys.h"

namespace hotconf {

void OwnKeysListener::OnSnapshot(const Snapshot& snapshot, kube::Client* client) {
  const OwnSettings& own = *snapshot.Get<OwnSettings>();
  log_.SetLevels(own.log_levels);
  hot_refresh_ = own.hot_refresh;
  if (client == nullptr || rate_ == std::pair(own.qps, own.burst)) return;
  rate_ = {own.qps, own.burst};
  const int64_t qps = own.qps.value_or(kube::kDefaultRate);
  client->SetRateLimit(static_cast<double>(qps), own.burst.value_or(qps));
}

std::string OwnKeysListener::HotRefreshNote() {
  return std::string(kHotRefreshKey) +
         " is false: changes wait for SIGHUP, `hotconf reload` or a restart";
}

}  // namespace hotconf
