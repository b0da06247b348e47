#include "agent/cli/dropin/series.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "agent/host/runtime/agent.h"

namespace hotconf::dropin {
namespace {

struct Calls {
  double accepted = 0;
  double refused = 0;
  double unanswered = 0;
  double abandoned = 0;
  double failing = 0;
  double last_seconds = 0;
  std::map<std::string, double> by_status;
};

// Adds up the notify targets, in the groups that `group_of` puts their indexes in.
std::map<std::string, Calls> Tally(const Agent& agent,
                                   const std::function<std::string(size_t)>& group_of) {
  std::map<std::string, Calls> groups;
  for (const OutputStatus& output : agent.roles().outputs()) {
    for (size_t target = 0; target < output.notify.size(); ++target) {
      const CallCounts& counts = output.notify[target].counts;
      Calls& calls = groups[group_of(target)];
      calls.accepted += static_cast<double>(counts.accepted);
      calls.refused += static_cast<double>(counts.refused);
      calls.unanswered += static_cast<double>(counts.timed_out + counts.unreachable);
      calls.abandoned += static_cast<double>(counts.abandoned);
      if (!output.notify[target].error.empty()) calls.failing = 1;
      calls.last_seconds = std::max(calls.last_seconds, Seconds(counts.last_duration));
      for (const auto& [status, count] : counts.by_status)
        calls.by_status[std::to_string(status)] += static_cast<double>(count);
    }
  }
  return groups;
}

void MeasureWebhook(const std::string& webhook, const Calls& calls, Metrics& metrics) {
  const Metrics::Labels labels = {{"webhook", webhook}};
  metrics.Gauge("configmap_reload_last_reload_error", "Whether the last call failed.",
                calls.failing, labels);
  metrics.Gauge("configmap_reload_last_request_duration_seconds", "How long the last call took.",
                calls.last_seconds, labels);
  metrics.Counter("configmap_reload_success_reloads_total", "Calls that were accepted.",
                  calls.accepted, labels);
  for (const auto& [reason, count] : {std::pair{"client_request_do", calls.unanswered},
                                      std::pair{"client_response", calls.refused},
                                      std::pair{"retries_exhausted", calls.abandoned}}) {
    metrics.Counter("configmap_reload_request_errors_total", "Failures, by reason.", count,
                    {labels.front(), {"reason", reason}});
  }
  for (const auto& [status, count] : calls.by_status) {
    metrics.Counter("configmap_reload_requests_total", "Answers, by HTTP status.", count,
                    {labels.front(), {"status_code", status}});
  }
}

}  // namespace

admin::Extras::Measure ConfigmapReloadSeries(std::vector<std::string> webhooks) {
  return [labels = std::move(webhooks)](const Agent& agent, Metrics& metrics) {
    const auto groups = Tally(agent, [&labels](size_t target) { return labels.at(target); });
    for (const auto& [webhook, calls] : groups) MeasureWebhook(webhook, calls, metrics);
    metrics.Counter("configmap_reload_watcher_errors_total",
                    "Changes of a volume that could not be read.",
                    static_cast<double>(agent.engine().Status().counts.rejected), {});
  };
}

void MeasureAsReloader(const Agent& agent, Metrics& metrics) {
  const auto groups = Tally(agent, [](size_t /*target*/) { return ""; });
  for (const auto& [all, calls] : groups) {
    const double failed = calls.refused + calls.unanswered;
    metrics.Counter("reloader_reloads_total", "Attempts to reload.", calls.accepted + failed, {});
    metrics.Counter("reloader_reloads_failed_total", "Attempts to reload that failed.", failed, {});
    metrics.Gauge("reloader_last_reload_successful", "Whether the last reload succeeded.",
                  calls.accepted > 0 && calls.failing == 0 ? 1 : 0, {});
  }
}

}  // namespace hotconf::dropin
