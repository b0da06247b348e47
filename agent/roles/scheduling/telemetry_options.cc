#include "agent/roles/scheduling/telemetry_options.h"

#include <algorithm>
#include <cctype>

#include "base/core/text.h"

namespace hotconf::telemetry {
namespace {

std::string ReadBaseUrl(const Reader& place) {
  std::string url(Trim(place.Text()));
  if (!place.present()) return url;
  if (const Result<void> valid = net::CheckUrl(url); !valid.ok()) place.Fail(valid.error().message);
  if (url.find_first_of("?#") != std::string::npos) place.Fail("must have no query or fragment");
  while (url.ends_with('/')) url.pop_back();
  return url;
}

PrometheusOptions ReadPrometheus(const Reader& section, const std::filesystem::path& base) {
  section.Only({"url", "queries", "nodeLabel", "tokenFile", "caFile", "certFile", "keyFile"});
  PrometheusOptions options;
  options.url = ReadBaseUrl(section.Required("url"));
  for (const Reader& query : section.Required("queries").Members()) {
    if (const auto valid = CheckMetricName(query.name()); !valid.ok()) {
      query.Fail(valid.error().message);
    }
    options.queries[query.name()] = query.Text();
    if (Trim(query.Text()).empty()) query.Fail("must be a PromQL query");
  }
  options.node_label = section["nodeLabel"].Text(options.node_label);
  options.token_file = section["tokenFile"].Path(base);
  options.tls.ca.file = section["caFile"].Path(base);
  options.tls.certificate.file = section["certFile"].Path(base);
  options.tls.key.file = section["keyFile"].Path(base);
  if (options.tls.certificate.empty() != options.tls.key.empty()) {
    section.Fail("certFile and keyFile go together");
  }
  return options;
}

}  // namespace

Options ReadOptions(const Reader& section, const std::filesystem::path& base) {
  section.Only({"interval", "timeout", "maxAge", "maxMetrics", "responseBytes", "prometheus"});
  Options options;
  options.interval = section["interval"].PositiveTime(options.interval);
  options.timeout = section["timeout"].PositiveTime(options.timeout);
  options.max_age = section["maxAge"].Time(options.max_age);
  options.max_metrics = section["maxMetrics"].Size(options.max_metrics);
  options.response_bytes = section["responseBytes"].Size(options.response_bytes);
  options.prometheus = ReadPrometheus(section["prometheus"], base);
  if (options.max_age <= options.interval) {
    section["maxAge"].Fail("must be longer than interval, or values would expire between fetches");
  }
  return options;
}

Result<void> CheckMetricName(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (!name.empty() && std::ranges::all_of(name, allowed)) return {};
  return Error{Quote(name) + " is not a valid metric name; write letters, digits, '_' and '-'"};
}

}  // namespace hotconf::telemetry
