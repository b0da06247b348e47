#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace hotconf {

// A Kubernetes quantity, such as 250m, 1.5Gi or 12e3, held exactly. As in Kubernetes, what is
// finer than 10^-9 is rounded away from zero. The magnitude is below 10^28.
class Quantity {
 public:
  Quantity() = default;
  explicit Quantity(int64_t whole) : nanos_(Nanos{whole} * 1'000'000'000) {}
  // The error never quotes `text`.
  static Result<Quantity> Parse(std::string_view text);

  // An integer times a power of ten, as Kubernetes converts: 3500m is 3500.0 * 1e-3.
  double ToDouble() const;
  // Canonical form: no fraction, and the largest suffix of the kind that it was written with.
  std::string ToString() const;

  std::strong_ordering operator<=>(const Quantity& other) const { return nanos_ <=> other.nanos_; }
  bool operator==(const Quantity& other) const { return nanos_ == other.nanos_; }

 private:
  __extension__ using Nanos = __int128;

  // Its natural alignment would pad every value of a configuration by 24 bytes.
  [[gnu::packed, gnu::aligned(8)]] Nanos nanos_ = 0;
  bool binary_ = false;
};

}  // namespace hotconf
