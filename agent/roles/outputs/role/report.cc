#include "agent/roles/outputs/role/report.h"

#include <array>
#include <chrono>
#include <string>
#include <utility>

#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::outputs {
namespace {

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json DescribeCourier(const notify::Courier& courier) {
  return {{"target", courier.target().action.Label()},
          {"owed", !courier.settled()},
          {"givenUp", courier.given_up()},
          {"lastError", TextOrNull(courier.error())}};
}

void CountCalls(std::string_view name, std::string_view help, const notify::Courier& courier,
                const Metrics::Labels& labels, Metrics& metrics) {
  using Kind = notify::Outcome::Kind;
  constexpr std::array kResults = {
      std::pair{Kind::kAccepted, "accepted"}, std::pair{Kind::kRefused, "refused"},
      std::pair{Kind::kUnanswered, "timeout"}, std::pair{Kind::kUnreachable, "unreachable"}};
  for (const auto& [kind, result] : kResults) {
    Metrics::Labels with_result = labels;
    with_result.emplace_back("result", result);
    metrics.Counter(name, help, static_cast<double>(courier.count(kind)), with_result);
  }
}

void MeasureTarget(const notify::Courier& courier, const Metrics::Labels& labels,
                   Metrics& metrics) {
  CountCalls("hotconf_output_notify_attempts_total", "Calls to a notify target, by result.",
             courier, labels, metrics);
  for (const auto& [status, count] : courier.statuses()) {
    Metrics::Labels with_code = labels;
    with_code.emplace_back("code", std::to_string(status));
    metrics.Counter("hotconf_output_notify_responses_total",
                    "Answers from a notify target, by HTTP status.", static_cast<double>(count),
                    with_code);
  }
  metrics.Counter("hotconf_output_notify_abandoned_total",
                  "Changes for which a notify target ran out of attempts.",
                  static_cast<double>(courier.abandoned()), labels);
  metrics.Gauge("hotconf_output_notify_failing", "Whether the last call to a notify target failed.",
                courier.error().empty() ? 0 : 1, labels);
  metrics.Gauge("hotconf_output_notify_last_duration_seconds",
                "How long the last call to a notify target took.",
                std::chrono::duration<double>(courier.last_duration()).count(), labels);
}

}  // namespace

Json DescribeOutput(const Output& output) {
  const OutputStatus status = output.status();
  Json targets = Json::array();
  for (const notify::Courier& courier : output.notifier().couriers()) {
    targets.push_back(DescribeCourier(courier));
  }
  return {{"name", output.settings().name},
          {"directory", TextOrNull(output.settings().directory())},
          {"state", status.state},
          {"written", status.written},
          {"acknowledged", status.acknowledged},
          {"lastError", TextOrNull(Join(status.errors, "; "))},
          {"notify", targets},
          {"restart", output.restart() != nullptr ? DescribeCourier(*output.restart()) : Json()}};
}

void MeasureOutput(const Output& output, Metrics& metrics) {
  const OutputStatus status = output.status();
  const Metrics::Labels labels = {{"output", output.settings().name}};
  metrics.Gauge("hotconf_output_written_generation",
                "The newest generation whose content is in the output's folder.",
                static_cast<double>(status.written), labels);
  metrics.Gauge("hotconf_output_acknowledged_generation",
                "The newest generation that the output's program has accepted.",
                static_cast<double>(status.acknowledged), labels);
  metrics.Gauge("hotconf_output_delivered",
                "Whether the output's program has accepted the newest content.",
                status.state == "delivered" ? 1 : 0, labels);
  metrics.Gauge("hotconf_output_failing", "Whether the output has an error.",
                status.errors.empty() ? 0 : 1, labels);
  size_t index = 0;
  for (const notify::Courier& courier : output.notifier().couriers()) {
    MeasureTarget(courier, {labels.front(), {"target", std::to_string(index++)}}, metrics);
  }
  if (output.restart() != nullptr) {
    CountCalls("hotconf_output_restart_attempts_total", "Runs of the restart action, by result.",
               *output.restart(), labels, metrics);
  }
}

}  // namespace hotconf::outputs
