#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace hotconf::http {

// Where a server listens: a Unix socket, or a host and a port.
struct Address {
  std::filesystem::path socket;  // Empty for TCP.
  std::string host;              // Without brackets. Empty for every interface.
  uint16_t port = 0;             // 0 lets the system choose.

  // "unix:PATH", "HOST:PORT", "[IPv6]:PORT" or ":PORT". A relative PATH starts at `base`.
  static Result<Address> Parse(std::string_view text, const std::filesystem::path& base = {});

  bool is_unix() const { return !socket.empty(); }
  // True for "localhost", 127.0.0.0/8 and ::1.
  bool is_loopback() const;
  // In the form that Parse() reads.
  std::string ToString() const;

  bool operator==(const Address&) const = default;
};

}  // namespace hotconf::http
