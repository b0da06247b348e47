#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/metrics.h"
#include "base/core/time.h"

namespace hotconf::http {

// The numbers of one listener. Any thread.
class Statistics {
 public:
  // `routes` as in Service.
  Statistics(std::string listener, std::vector<std::string> routes);

  size_t RouteOf(std::string_view path) const;
  size_t other_route() const { return routes_.size(); }

  void CountRequest(size_t route, int status, Duration took);
  // A connection that the server ended without an answer. `reason` must be a literal.
  void CountDropped(std::string_view reason);
  void SetConnections(size_t open);
  void SetCertificateExpiry(WallTime expiry);

  void Measure(Metrics& metrics, size_t buffered_bytes) const;

 private:
  static constexpr std::array kBoundsInSeconds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005,
                                                  0.01,   0.025,   0.05,   0.1,   0.25,   0.5,
                                                  1.0,    2.5,     5.0,    10.0};
  struct RouteNumbers {
    std::map<int, uint64_t> by_status;
    std::array<uint64_t, kBoundsInSeconds.size() + 1> by_duration{};
    double seconds = 0;
  };
  struct Numbers {
    std::vector<RouteNumbers> routes;
    std::map<std::string_view, uint64_t> dropped;
    size_t connections = 0;
    std::optional<WallTime> certificate_expiry;
  };

  void MeasureRoute(Metrics& metrics, const std::string& route, const RouteNumbers& numbers) const;

  const std::string listener_;
  const std::vector<std::string> routes_;
  mutable std::mutex mutex_;
  Numbers numbers_;  // Guarded by mutex_.
};

}  // namespace hotconf::http
