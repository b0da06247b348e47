#include "base/http_server/statistics.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace hotconf::http {

Statistics::Statistics(std::string listener, std::vector<std::string> routes)
    : listener_(std::move(listener)), routes_(std::move(routes)) {
  numbers_.routes.resize(routes_.size() + 1);
}

size_t Statistics::RouteOf(std::string_view path) const {
  const auto covers = [path](const std::string& route) {
    return path == route || (route.size() > 1 && route.ends_with('/') && path.starts_with(route));
  };
  return std::ranges::find_if(routes_, covers) - routes_.begin();
}

void Statistics::CountRequest(size_t route, int status, Duration took) {
  const double seconds = Seconds(took);
  const size_t bucket =
      std::ranges::lower_bound(kBoundsInSeconds, seconds) - kBoundsInSeconds.begin();
  const std::lock_guard lock(mutex_);
  RouteNumbers& numbers = numbers_.routes[route];
  ++numbers.by_status[status];
  ++numbers.by_duration[bucket];
  numbers.seconds += seconds;
}

void Statistics::CountDropped(std::string_view reason) {
  const std::lock_guard lock(mutex_);
  ++numbers_.dropped[reason];
}

void Statistics::SetConnections(size_t open) {
  const std::lock_guard lock(mutex_);
  numbers_.connections = open;
}

void Statistics::SetCertificateExpiry(WallTime expiry) {
  const std::lock_guard lock(mutex_);
  numbers_.certificate_expiry = expiry;
}

void Statistics::Measure(Metrics& metrics, size_t buffered_bytes) const {
  std::unique_lock lock(mutex_);
  const Numbers numbers = numbers_;
  lock.unlock();

  for (size_t i = 0; i < numbers.routes.size(); ++i) {
    MeasureRoute(metrics, i < routes_.size() ? routes_[i] : "other", numbers.routes[i]);
  }
  for (const auto& [reason, count] : numbers.dropped) {
    metrics.Counter("hotconf_http_dropped_connections_total",
                    "Connections that the server ended without an answer.",
                    static_cast<double>(count),
                    {{"listener", listener_}, {"reason", std::string(reason)}});
  }
  const Metrics::Labels labels = {{"listener", listener_}};
  metrics.Gauge("hotconf_http_open_connections", "Connections that are open.",
                static_cast<double>(numbers.connections), labels);
  metrics.Gauge("hotconf_http_buffered_bytes", "Bytes of requests and replies in memory.",
                static_cast<double>(buffered_bytes), labels);
  if (numbers.certificate_expiry) {
    metrics.Gauge("hotconf_http_certificate_expiry_timestamp_seconds",
                  "When the certificate in use expires.",
                  Seconds(numbers.certificate_expiry->time_since_epoch()), labels);
  }
}

void Statistics::MeasureRoute(Metrics& metrics, const std::string& route,
                              const RouteNumbers& numbers) const {
  if (numbers.by_status.empty()) return;
  for (const auto& [status, count] : numbers.by_status) {
    metrics.Counter("hotconf_http_requests_total", "Requests answered.", static_cast<double>(count),
                    {{"listener", listener_}, {"route", route}, {"code", std::to_string(status)}});
  }
  std::vector<Metrics::Bucket> buckets;
  uint64_t total = 0;
  for (size_t i = 0; i < numbers.by_duration.size(); ++i) {
    total += numbers.by_duration[i];
    const bool last = i == kBoundsInSeconds.size();
    buckets.push_back(
        {last ? std::numeric_limits<double>::infinity() : kBoundsInSeconds[i], total});
  }
  metrics.Histogram("hotconf_http_request_duration_seconds",
                    "Time from the end of a request's head until its reply was ready.", buckets,
                    numbers.seconds, {{"listener", listener_}, {"route", route}});
}

}  // namespace hotconf::http
