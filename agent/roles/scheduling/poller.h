#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/scheduling/metric_table.h"
#include "agent/roles/scheduling/telemetry_options.h"
#include "base/core/json_fwd.h"
#include "base/core/lifetime.h"
#include "base/core/log.h"
#include "base/core/metrics.h"
#include "base/http_client/http_client.h"
#include "base/kube/client.h"
#include "base/kube/rights.h"
#include "base/loop/timer.h"
#include "base/loop/worker.h"

namespace hotconf::telemetry {

// Fetches each wanted metric once an interval, so that no request waits for one. A good fetch
// replaces the metric's whole series; a failed or empty one leaves the old series to expire. With
// nothing wanted it costs nothing. Loop thread only.
class Poller {
 public:
  static void AddRights(const Options& options, kube::Rights& rights);

  // `kube` may be null. `on_fetch` runs after each fetch, good or bad, and never inside a call to
  // the poller. Its argument says whether problems() has changed.
  Poller(Loop& loop, net::HttpClient& http, kube::Client* kube, Logger logger,
         std::function<void(bool problems_changed)> on_fetch);

  void Configure(const Options& options);
  // Distinct names, the most important first. New ones are fetched at once; the rest are forgotten.
  void Want(std::vector<std::string> names);

  std::shared_ptr<const MetricTable> Table() const;
  Errors problems() const;
  Json Describe() const;
  void Measure(Metrics& metrics) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Metric {
    explicit Metric(Loop& loop) : timer(loop) {}

    std::shared_ptr<const Series> series;  // Null until the first good fetch, as is `fetched_at`.
    WallTime fetched_at;
    std::optional<Error> error;  // Of the last fetch.
    uint64_t failures = 0;
    Clock::time_point wanted_at = Clock::now();
    Clock::time_point started_at;
    std::string version;  // Of the custom metrics API; looked up again after a failure.
    Timer timer;
    net::Call call;
    Lifetime fetch;
  };
  using Entry = std::pair<const std::string, Metric>;

  void Reconcile();
  void Schedule(Entry& entry, Duration delay);
  void Fetch(Entry& entry);
  void QueryPrometheus(Entry& entry, const std::string& query);
  void DiscoverVersion(Entry& entry);
  void QueryCustomMetrics(Entry& entry);
  void GetFromApi(Entry& entry, const std::string& path, std::function<void(std::string)> then);
  void Decode(Entry& entry, std::function<Result<Series>()> decode);
  void Finish(Entry& entry, Result<Series> fetched);

  Loop& loop_;
  net::HttpClient& http_;
  kube::Client* kube_;
  Logger logger_;
  std::function<void(bool)> on_fetch_;
  Options options_;
  std::vector<std::string> wanted_;
  std::map<std::string, Metric> metrics_;  // Owns every callback that refers to one of its entries.
  Worker worker_;
};

}  // namespace hotconf::telemetry
