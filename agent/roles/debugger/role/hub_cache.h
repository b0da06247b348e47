#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/debugger/placement/hub.h"
#include "base/core/result.h"
#include "base/kube/client.h"
#include "base/kube/rights.h"
#include "base/loop/timer.h"

namespace hotconf::debugger {

// A live copy of the six kinds that decide a placement. It watches nothing until the API server
// has their group, so a cluster without them need grant no rights to them. Control loop only.
class HubCache {
 public:
  struct State {
    std::vector<std::string> missing;      // Resources that are not installed.
    std::vector<std::string> waiting_for;  // What has not been listed yet.
    Errors faults;                         // Why the copy may be out of date.

    bool operator==(const State&) const = default;
  };

  static void AddRights(kube::Rights& rights);

  // The client must outlive the cache. `changed` is called when state() may have changed.
  HubCache(kube::Client& client, std::function<void()> changed);
  HubCache(const HubCache&) = delete;
  HubCache& operator=(const HubCache&) = delete;
  ~HubCache();

  State state() const;
  // These require that nothing is missing or waited for.
  placement::Hub Current() const;
  // As JSON, without its status. Nothing if there is no such placement.
  std::optional<std::string> FindPlacement(std::string_view ns, std::string_view name) const;

 private:
  struct Watches;

  void Discover();
  void OnDiscovery(const Result<kube::ApiResponse>& answer);

  kube::Client& client_;
  std::function<void()> changed_;
  State before_watches_;
  std::unique_ptr<Watches> watches_;
  Backoff backoff_;
  Timer timer_;
  net::Call call_;
};

}  // namespace hotconf::debugger
