#include "agent/cli/dropin/series.h"

#include <algorithm>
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

// Adds up the series of notify targets, in the groups that `group_of` puts their indexes in.
class CallTally final : public Metrics {
 public:
  CallTally(const Agent& agent, std::function<std::string(size_t)> group_of)
      : group_of_(std::move(group_of)) {
    agent.roles().ForEach([this](const Role& role) { role.Measure(*this); });
  }

  const std::map<std::string, Calls>& groups() const { return groups_; }

  void Gauge(std::string_view name, std::string_view /*help*/, double value,
             const Labels& labels) override {
    const auto raise = [value](double& most) { most = std::max(most, value); };
    if (name == "hotconf_output_notify_failing") raise(Of(labels).failing);
    if (name == "hotconf_output_notify_last_duration_seconds") raise(Of(labels).last_seconds);
  }

  void Counter(std::string_view name, std::string_view /*help*/, double value,
               const Labels& labels) override {
    if (name == "hotconf_output_notify_abandoned_total") {
      Of(labels).abandoned += value;
    } else if (name == "hotconf_output_notify_responses_total") {
      Of(labels).by_status[Label(labels, "code")] += value;
    } else if (name == "hotconf_output_notify_attempts_total") {
      Calls& calls = Of(labels);
      const std::string& result = Label(labels, "result");
      (result == "accepted"  ? calls.accepted
       : result == "refused" ? calls.refused
                             : calls.unanswered) += value;
    }
  }

  void Histogram(std::string_view /*name*/, std::string_view /*help*/,
                 const std::vector<Bucket>& /*buckets*/, double /*sum*/,
                 const Labels& /*labels*/) override {}

 private:
  static const std::string& Label(const Labels& labels, std::string_view name) {
    return std::ranges::find(labels, name, &Labels::value_type::first)->second;
  }

  Calls& Of(const Labels& labels) {
    return groups_[group_of_(std::stoul(Label(labels, "target")))];
  }

  const std::function<std::string(size_t)> group_of_;
  std::map<std::string, Calls> groups_;
};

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
    const CallTally tally(agent, [&labels](size_t target) { return labels.at(target); });
    for (const auto& [webhook, calls] : tally.groups()) MeasureWebhook(webhook, calls, metrics);
    metrics.Counter("configmap_reload_watcher_errors_total",
                    "Changes of a volume that could not be read.",
                    static_cast<double>(agent.engine().Status().counts.rejected), {});
  };
}

void MeasureAsReloader(const Agent& agent, Metrics& metrics) {
  const CallTally tally(agent, [](size_t /*target*/) { return ""; });
  for (const auto& [all, calls] : tally.groups()) {
    const double failed = calls.refused + calls.unanswered;
    metrics.Counter("reloader_reloads_total", "Attempts to reload.", calls.accepted + failed, {});
    metrics.Counter("reloader_reloads_failed_total", "Attempts to reload that failed.", failed, {});
    metrics.Gauge("reloader_last_reload_successful", "Whether the last reload succeeded.",
                  calls.accepted > 0 && calls.failing == 0 ? 1 : 0, {});
  }
}

}  // namespace hotconf::dropin
