#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>

#include "base/core/files.h"
#include "base/core/time.h"
#include "base/document/reader.h"
#include "base/http_client/message.h"

namespace hotconf::telemetry {

struct PrometheusOptions {
  std::string url;                             // Up to, and without, "/api/v1/query".
  std::map<std::string, std::string> queries;  // PromQL by metric name.
  std::string node_label = "node";             // The label of a result that names its node.
  std::filesystem::path token_file;
  net::TlsOptions tls;

  bool operator==(const PrometheusOptions&) const = default;
};

// The agent file's `extender.metrics`. A metric with a Prometheus query comes from there, and any
// other from the custom metrics API.
struct Options {
  Duration interval = std::chrono::seconds(5);
  Duration timeout = std::chrono::seconds(10);
  Duration max_age = std::chrono::minutes(2);
  size_t max_metrics = 100;
  size_t response_bytes = 16 * kMiB;  // Of Prometheus.
  PrometheusOptions prometheus;

  bool operator==(const Options&) const = default;
};

// Reports mistakes through `section`, which may be absent.
Options ReadOptions(const Reader& section, const std::filesystem::path& base);

// Whether a policy's rule can name this metric.
Result<void> CheckMetricName(std::string_view name);

}  // namespace hotconf::telemetry
