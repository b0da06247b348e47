#include "agent/roles/outputs/role/report.h"

#include <algorithm>
#include <utility>

#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::outputs {
namespace {

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json DescribeCall(const CallStatus& call) {
  return {{"target", call.target},
          {"owed", call.owed},
          {"givenUp", call.given_up},
          {"lastError", TextOrNull(call.error)}};
}

Metrics::Labels With(Metrics::Labels labels, std::string name, std::string_view value) {
  labels.emplace_back(std::move(name), value);
  return labels;
}

void CountCalls(std::string_view name, std::string_view help, const CallCounts& counts,
                const Metrics::Labels& labels, Metrics& metrics) {
  for (const auto& [count, result] :
       {std::pair{counts.accepted, "accepted"}, std::pair{counts.refused, "refused"},
        std::pair{counts.timed_out, "timeout"}, std::pair{counts.unreachable, "unreachable"}}) {
    metrics.Counter(name, help, static_cast<double>(count), With(labels, "result", result));
  }
}

void MeasureTarget(const CallStatus& call, const Metrics::Labels& labels, Metrics& metrics) {
  CountCalls("hotconf_output_notify_attempts_total", "Calls to a notify target, by result.",
             call.counts, labels, metrics);
  for (const auto& [status, count] : call.counts.by_status) {
    metrics.Counter("hotconf_output_notify_responses_total",
                    "Answers from a notify target, by HTTP status.", static_cast<double>(count),
                    With(labels, "code", std::to_string(status)));
  }
  metrics.Counter("hotconf_output_notify_abandoned_total",
                  "Changes for which a notify target ran out of attempts.",
                  static_cast<double>(call.counts.abandoned), labels);
  metrics.Gauge("hotconf_output_notify_failing", "Whether the last call to a notify target failed.",
                call.error.empty() ? 0 : 1, labels);
  metrics.Gauge("hotconf_output_notify_last_duration_seconds",
                "How long the last call to a notify target took.",
                Seconds(call.counts.last_duration), labels);
}

void MeasureState(const OutputStatus& status, const Metrics::Labels& labels, Metrics& metrics) {
  for (int index = 0; index <= static_cast<int>(OutputState::kFailing); ++index) {
    const auto state = static_cast<OutputState>(index);
    metrics.Gauge("hotconf_output_state", "1 for the state that the output is in.",
                  status.state == state ? 1 : 0, With(labels, "state", NameOf(state)));
  }
  for (int index = 0; index <= static_cast<int>(Evidence::kHealthy); ++index) {
    const auto evidence = static_cast<Evidence>(index);
    metrics.Gauge("hotconf_output_evidence", "1 for what is known of the content in place.",
                  static_cast<double>(std::ranges::count(status.evidence, evidence)),
                  With(labels, "evidence", NameOf(evidence)));
  }
  for (const auto& [count, outcome] :
       {std::pair{status.counts.refused, "refused"}, std::pair{status.counts.undone, "undone"}}) {
    metrics.Counter("hotconf_output_rejections_total",
                    "Changes that `check` refused or `verify` undid.", static_cast<double>(count),
                    With(labels, "outcome", outcome));
  }
}

}  // namespace

Json DescribeOutput(const OutputStatus& status, const std::string& directory) {
  Json json = {{"name", status.name},
               {"directory", TextOrNull(directory)},
               {"state", NameOf(status.state)},
               {"written", status.written},
               {"acknowledged", status.acknowledged},
               {"placing", status.placing},
               {"hasNewest", status.has_newest},
               {"evidence", Json::array()},
               {"lastError", TextOrNull(Join(status.errors, "; "))},
               {"notify", Json::array()},
               {"restart", status.restart ? DescribeCall(*status.restart) : Json()}};
  for (const Evidence evidence : status.evidence) json["evidence"].push_back(NameOf(evidence));
  for (const CallStatus& call : status.notify) json["notify"].push_back(DescribeCall(call));
  return json;
}

void MeasureStandings(const std::string& output, const Standings& standings, Metrics& metrics) {
  const auto by_source = standings.BySource();
  metrics.Gauge("hotconf_output_sources", "How many sources the output may take entries from.",
                static_cast<double>(by_source.size()), {{"output", output}});
  for (const auto& [source, standing] : by_source) {
    metrics.Gauge(
        "hotconf_output_source_info",
        "Where the output stands with the content that a source has in force.", 1,
        {{"output", output}, {"source", source}, {"state", std::string(NameOf(standing))}});
  }
}

void MeasureOutput(const OutputStatus& status, Metrics& metrics) {
  const Metrics::Labels labels = {{"output", status.name}};
  metrics.Gauge("hotconf_output_written_generation",
                "The newest generation whose content is in the output's folder.",
                static_cast<double>(status.written), labels);
  metrics.Gauge("hotconf_output_acknowledged_generation",
                "The newest generation that the output's program has accepted.",
                static_cast<double>(status.acknowledged), labels);
  metrics.Gauge("hotconf_output_delivered",
                "Whether the output's program has accepted the newest content.",
                status.state == OutputState::kDelivered ? 1 : 0, labels);
  metrics.Gauge("hotconf_output_failing", "Whether the output has an error.",
                status.errors.empty() ? 0 : 1, labels);
  MeasureState(status, labels, metrics);
  for (size_t index = 0; index < status.notify.size(); ++index) {
    MeasureTarget(status.notify[index], With(labels, "target", std::to_string(index)), metrics);
  }
  if (status.restart) {
    CountCalls("hotconf_output_restart_attempts_total", "Runs of the restart action, by result.",
               status.restart->counts, labels, metrics);
  }
}

}  // namespace hotconf::outputs
