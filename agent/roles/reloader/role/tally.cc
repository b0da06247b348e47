#include "agent/roles/reloader/role/tally.h"

#include <algorithm>
#include <limits>

namespace hotconf::reloader {
namespace {

struct Series {
  std::string_view name;
  std::string_view help;
};

// In the order of the enums.
constexpr std::array<Series, 12> kCounterSeries = {{
    {"reloader_reload_executed_total", "Restarts that were made, and that failed"},
    {"reloader_reload_executed_total_by_namespace", "The same, for each namespace"},
    {"reloader_reconcile_total", "Times that workloads were listed and compared"},
    {"reloader_action_total", "Restarts, for each kind of workload"},
    {"reloader_skipped_total", "Restarts that were held back"},
    {"reloader_errors_total", "Requests that failed"},
    {"reloader_retries_total", "Restarts that were tried again"},
    {"reloader_workqueue_adds_total", "Workloads that were queued for a request"},
    {"reloader_events_received_total", "Changes of sources"},
    {"reloader_events_processed_total", "Changes of sources, by whether their namespace counts"},
    {"reloader_workloads_scanned_total", "Workloads that were listed"},
    {"reloader_workloads_matched_total", "Workloads that were found to need a restart"},
}};
constexpr std::array<Series, 3> kTimingSeries = {{
    {"reloader_reconcile_duration_seconds", "The time to list and compare workloads"},
    {"reloader_action_latency_seconds", "The time that a restart's requests took"},
    {"reloader_workqueue_latency_seconds", "The time that a workload was queued for"},
}};

}  // namespace

Tally::Tally() {
  for (const char* success : {"true", "false"}) Count(Counter::kReloads, {{"success", success}}, 0);
  Count(Counter::kRetries, {}, 0);
  Count(Counter::kQueued, {}, 0);
}

void Tally::Count(Counter counter, const Metrics::Labels& labels, uint64_t times) {
  counts_[{counter, labels}] += times;
}

void Tally::Time(Timing timing, Duration span, const Metrics::Labels& labels) {
  Spread& spread = spreads_[{timing, labels}];
  ++spread.counts.at(std::ranges::lower_bound(kBoundsInSeconds, Seconds(span)) -
                     kBoundsInSeconds.begin());
  spread.seconds += Seconds(span);
}

void Tally::Measure(Metrics& metrics) const {
  for (const auto& [key, count] : counts_) {
    const Series& series = kCounterSeries.at(static_cast<size_t>(key.first));
    metrics.Counter(series.name, series.help, static_cast<double>(count), key.second);
  }
  for (const auto& [key, spread] : spreads_) {
    std::vector<Metrics::Bucket> buckets;
    uint64_t total = 0;
    for (size_t i = 0; i < spread.counts.size(); ++i) {
      total += spread.counts.at(i);
      const bool last = i == kBoundsInSeconds.size();
      buckets.push_back(
          {last ? std::numeric_limits<double>::infinity() : kBoundsInSeconds.at(i), total});
    }
    const Series& series = kTimingSeries.at(static_cast<size_t>(key.first));
    metrics.Histogram(series.name, series.help, buckets, spread.seconds, key.second);
  }
}

}  // namespace hotconf::reloader
