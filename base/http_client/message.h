// An outgoing HTTP request and its answer.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/files.h"
#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf::net {

using Headers = std::vector<std::pair<std::string, std::string>>;

// PEM, given inline or else as a file. The file is read for each request, so it may be rotated.
struct Pem {
  std::filesystem::path file;
  std::string text;

  bool empty() const { return file.empty() && text.empty(); }
  bool operator==(const Pem&) const = default;
};

struct TlsOptions {
  Pem ca;  // Replaces the system's authorities.
  Pem certificate;
  Pem key;
  std::string server_name;  // Asked for and verified in place of the URL's host.
  bool insecure = false;    // Verifies nothing.
  // Without `ca`: trusted beside the system's folder of authorities, as $SSL_CERT_FILE is.
  std::filesystem::path bundle;

  bool operator==(const TlsOptions&) const = default;
};

struct BasicAuth {
  std::string user;
  std::string password;

  bool operator==(const BasicAuth&) const = default;
};

struct Request {
  std::string method = "GET";
  std::string url;  // http or https.
  Headers headers;  // One that would break out of its line fails the request.
  std::string body;
  Duration timeout = std::chrono::seconds(30);  // For the whole exchange. Zero is none.
  size_t max_bytes = 32 * kMiB;                 // Of a body that is kept whole, once unpacked.
  TlsOptions tls;
  std::optional<BasicAuth> basic_auth;
  // If empty, $https_proxy, $http_proxy and $no_proxy decide, except for loopback addresses.
  std::string proxy;
  bool direct = false;                // Ignores those variables.
  std::filesystem::path unix_socket;  // Connected to in place of the URL's host.
  // Never from https to http, and credentials go to the first host alone.
  bool follow_redirects = false;
  bool accept_gzip = false;
  // A connection that has been idle for longer is not used again: it may have died in silence.
  Duration max_idle = std::chrono::seconds(30);
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
  // The value of the first header of that name, in any letter case, or "".
  std::string_view Header(std::string_view name) const;
  // What Retry-After asks for, or zero.
  Duration RetryAfter() const;
  // The server's clock when it answered, in whole seconds, if it says.
  std::optional<WallTime> Date() const;
};

// `url` without user, password, query and fragment: safe to show.
std::string DisplayUrl(std::string_view url);
// Fails unless `url` is a well-formed http or https URL. The error does not repeat it.
Result<void> CheckUrl(std::string_view url);
// A bearer token, without the BOM and white space that editors and `echo` put around it. The
// error calls it `what`.
Result<std::string> ReadTokenFile(const std::filesystem::path& path,
                                  std::string_view what = "token");

}  // namespace hotconf::net
