#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace hotconf::net {

// The parts of a URL that decide where a connection goes.
struct Endpoint {
  std::string scheme;
  std::string host;  // An IPv6 address keeps its brackets.
  std::string port;  // The scheme's own, if the URL gives none.

  bool is_loopback() const;
};

std::optional<Endpoint> ParseEndpoint(std::string_view url);
// `url` with another host. Nothing if either is malformed.
std::optional<std::string> WithHost(std::string_view url, std::string_view host);
// Where a redirect from `url` to `location` leads, with the user and password of `url`. Nothing if
// that is another host, or http after https.
std::optional<std::string> RedirectWithinHost(std::string_view url, std::string_view location);
// For Request::proxy, with the meaning that Go gives it: a SOCKS proxy looks names up itself. The
// error does not repeat `text`.
Result<std::string> ProxyUrl(std::string_view text);

}  // namespace hotconf::net
