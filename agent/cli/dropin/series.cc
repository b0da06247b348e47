#include "agent/cli/dropin/series.h"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "agent/host/runtime/agent.h"

namespace hotconf::dropin {
namespace {

struct Calls {
  double accepted = 0;
  double refused = 0;
  double unanswered = 0;
  double abandoned = 0;
  double delayed = 0;
  double malformed = 0;
  double failing = 0;
  double last_seconds = 0;
  WallTime last_accepted;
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
      calls.delayed += static_cast<double>(counts.delayed);
      calls.last_accepted = std::max(calls.last_accepted, counts.last_accepted);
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
  for (const auto& [reason, count] : {std::pair{"client_request_create", calls.malformed},
                                      std::pair{"client_request_do", calls.unanswered},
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

void MeasureReloads(const Calls& calls, bool sound, Metrics& metrics) {
  const double failed = calls.refused + calls.unanswered;
  metrics.Counter("reloader_reloads_total", "Attempts to reload.", calls.accepted + failed, {});
  metrics.Counter("reloader_reloads_failed_total", "Attempts to reload that failed.", failed, {});
  metrics.Gauge("reloader_last_reload_successful", "Whether the program has the last change.",
                calls.accepted > 0 && calls.failing == 0 && sound ? 1 : 0, {});
  metrics.Gauge("reloader_last_reload_success_timestamp_seconds", "When a reload last succeeded.",
                Seconds(calls.last_accepted.time_since_epoch()), {});
}

// The spells in which a file could not be read or written. Each counts when a scrape first sees it.
struct Troubles {
  bool now = false;
  double count = 0;
};

void MeasureApplying(const Agent& agent, Troubles& troubles, Metrics& metrics) {
  const EngineStatus engine = agent.engine().Status();
  const bool unwritten = std::ranges::any_of(
      agent.roles().outputs(),
      [](const OutputStatus& output) { return !output.errors.empty() && !output.has_newest; });
  const bool troubled = unwritten || !engine.problems.empty();
  if (!std::exchange(troubles.now, troubled) && troubled) ++troubles.count;
  const ReloadCounts& counts = engine.counts;
  const double failed = static_cast<double>(counts.rejected) + troubles.count;
  metrics.Counter("reloader_config_apply_operations_total", "Times that the files were taken in.",
                  static_cast<double>(counts.applied + counts.unchanged) + failed, {});
  metrics.Counter("reloader_config_apply_operations_failed_total",
                  "Times that the files could not be read, unpacked or written.", failed, {});
  metrics.Counter("reloader_watch_errors_total", "Times that the files could not be followed.",
                  troubles.count, {});

  size_t unset = 0;
  for (const OutputStatus& output : agent.roles().outputs()) unset += output.unset_variables;
  metrics.Gauge("reloader_config_environment_variable_expansion_errors",
                "References in the configuration to variables that are not set.",
                static_cast<double>(unset), {});
}

}  // namespace

admin::Extras::Measure ConfigmapReloadSeries(Webhooks webhooks) {
  return [hooks = std::move(webhooks)](const Agent& agent, Metrics& metrics) {
    const ReloadCounts counts = agent.engine().Status().counts;
    auto groups = Tally(agent, [&hooks](size_t target) { return hooks.labels.at(target); });
    if (hooks.has_malformed) {
      groups["<malformed URL>"] = {.malformed = static_cast<double>(counts.applied), .failing = 1};
    }
    for (auto& [webhook, calls] : groups) {
      if (hooks.one_attempt_counts) calls.abandoned = calls.delayed;
      MeasureWebhook(webhook, calls, metrics);
    }
    metrics.Counter("configmap_reload_watcher_errors_total",
                    "Changes of a volume that could not be read.",
                    static_cast<double>(counts.rejected), {});
  };
}

admin::Extras::Measure ReloaderSeries(std::string method) {
  return [by = std::move(method), troubles = std::make_shared<Troubles>()](const Agent& agent,
                                                                           Metrics& metrics) {
    metrics.Gauge("reloader_info", "How reloads are asked for.", 1, {{"method", by}});
    MeasureReloads(Tally(agent, [](size_t /*target*/) { return ""; })[""],
                   !agent.health().degraded(), metrics);
    MeasureApplying(agent, *troubles, metrics);
  };
}

}  // namespace hotconf::dropin
