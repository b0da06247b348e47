// The settings of one listener, and how they are read from the agent file.
#pragma once

#include <chrono>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/files.h"
#include "base/core/time.h"
#include "base/document/reader.h"
#include "base/http_server/address.h"

namespace hotconf::http {

// Each is a key under the listener's `limits`.
struct ServerLimits {
  size_t head_bytes = 32 * kKiB;         // headBytes: request line and headers; then 431.
  size_t body_bytes = kMiB;              // bodyBytes: one body, declared or chunked; then 413.
  size_t large_body_bytes = 128 * kKiB;  // largeBodyBytes: larger ones are handled off the loop.
  size_t buffered_bytes = 64 * kMiB;     // bufferedBytes: all requests and replies; then 503.
  size_t connections = 2048;             // connections: then the longest quiet one is closed.
  Duration handshake_timeout = std::chrono::seconds(10);  // handshakeTimeout
  Duration head_timeout = std::chrono::seconds(10);       // headTimeout
  Duration body_timeout = std::chrono::seconds(30);       // bodyTimeout: from the end of the head.
  Duration reply_timeout = std::chrono::seconds(30);      // replyTimeout: from the end of the head.
  // idleTimeout: longer than Go's 90 s, so that Kubernetes' clients are the ones to hang up.
  Duration idle_timeout = std::chrono::seconds(120);
  Duration stop_timeout = std::chrono::seconds(10);  // stopTimeout: for requests in flight.
};

struct TlsOptions {
  std::filesystem::path cert_file;
  std::filesystem::path key_file;
  std::filesystem::path client_ca_file;  // If set, every client needs a certificate from it.
  // The files are read for each new connection, and this often besides.
  Duration check_interval = std::chrono::seconds(30);
};

// What a listener's section must say about TLS.
enum class Security {
  kPlain,        // `tls` and `unsafe` are refused.
  kOptionalTls,  // Plain HTTP unless `tls` is given.
  kTls,          // `tls`, or `unsafe: true`.
  kMutualTls,    // `tls` with `clientCAFile`, or `unsafe: true`.
};

enum class TlsProfile {
  kModern,    // TLS 1.2 and up, with forward secrecy and AEAD.
  kExtender,  // The same, but only AES-256-GCM under 1.2, and only P-521, P-384 and P-256.
};

struct ServerOptions {
  // The program's choices.
  std::string name;  // The section of the agent file, and the `listener` label: "extender".
  Security security = Security::kTls;
  TlsProfile tls_profile = TlsProfile::kModern;
  // False: the server, with all its handlers, runs on the loop that it is started with.
  bool own_thread = true;
  // Its own thread asks to be woken ahead of those that do long work.
  bool prompt = false;

  // The operator's.
  Address listen;
  std::optional<TlsOptions> tls;
  ServerLimits limits;

  // What Server::Reconfigure() cannot change, for RolePlan::fixed().
  std::map<std::string, std::string> fixed() const;
};

// Lays `listen`, `tls`, `unsafe` and `limits` of `section` over `defaults`, and opens no file. The
// caller calls section.Only(), and reads `other_limits`, its own keys under `limits`.
ServerOptions ReadServerOptions(const Reader& section, const std::filesystem::path& base,
                                ServerOptions defaults,
                                std::initializer_list<std::string_view> other_limits = {});

}  // namespace hotconf::http
