#include "base/http_server/options.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace hotconf::http {
namespace {

constexpr std::pair<std::string_view, size_t ServerLimits::*> kSizeLimits[] = {
    {"headBytes", &ServerLimits::head_bytes},
    {"bodyBytes", &ServerLimits::body_bytes},
    {"largeBodyBytes", &ServerLimits::large_body_bytes},
    {"bufferedBytes", &ServerLimits::buffered_bytes},
    {"connections", &ServerLimits::connections},
};

constexpr std::pair<std::string_view, Duration ServerLimits::*> kTimeLimits[] = {
    {"handshakeTimeout", &ServerLimits::handshake_timeout},
    {"headTimeout", &ServerLimits::head_timeout},
    {"bodyTimeout", &ServerLimits::body_timeout},
    {"replyTimeout", &ServerLimits::reply_timeout},
    {"idleTimeout", &ServerLimits::idle_timeout},
    {"stopTimeout", &ServerLimits::stop_timeout},
};

Duration ReadTimeLimit(const Reader& setting, Duration fallback) {
  // Longer ones are as good as none, and would overflow a deadline.
  constexpr Duration kLongest = std::chrono::hours(24 * 365);
  return std::min(setting.PositiveTime(fallback), kLongest);
}

// Raising one limit raises those that must stay above it, unless they are given too.
void FitTogether(const Reader& section, ServerLimits& limits) {
  if (!section["replyTimeout"].present()) {
    limits.reply_timeout = std::max(limits.reply_timeout, limits.body_timeout);
  }
  if (limits.buffered_bytes >= 2 * limits.body_bytes) return;
  if (const Reader given = section["bufferedBytes"]; given.present()) {
    given.Fail("must be at least twice bodyBytes, which is " + std::to_string(limits.body_bytes) +
               "; raise this or lower that");
  }
  limits.buffered_bytes = 2 * limits.body_bytes;
}

ServerLimits ReadServerLimits(const Reader& section, ServerLimits limits,
                              std::vector<std::string_view> keys) {
  for (const auto& [key, member] : kSizeLimits) {
    limits.*member = section[key].Size(limits.*member);
    keys.push_back(key);
  }
  for (const auto& [key, member] : kTimeLimits) {
    limits.*member = ReadTimeLimit(section[key], limits.*member);
    keys.push_back(key);
  }
  section.Only(keys);
  FitTogether(section, limits);
  return limits;
}

TlsOptions ReadTlsOptions(const Reader& section, const std::filesystem::path& base, bool mutual) {
  section.Only({"certFile", "keyFile", "clientCAFile", "checkInterval"});
  return {
      .cert_file = section.Required("certFile").Path(base),
      .key_file = section.Required("keyFile").Path(base),
      .client_ca_file =
          (mutual ? section.Required("clientCAFile") : section["clientCAFile"]).Path(base),
      .check_interval = ReadTimeLimit(section["checkInterval"], TlsOptions{}.check_interval),
  };
}

void CheckSecurity(const Reader& section, Security security) {
  const Reader tls = section["tls"];
  const Reader unsafe = section["unsafe"];
  if (security == Security::kPlain) {
    for (const Reader& setting : {tls, unsafe}) {
      if (setting.present()) setting.Fail("this listener serves only plain HTTP; remove this key");
    }
  } else if (unsafe.Bool()) {
    if (tls.present()) unsafe.Fail("selects plain HTTP, but tls is given too; remove one of them");
  } else if (!tls.present() && security != Security::kOptionalTls) {
    tls.Fail(std::string("is required: give certFile") +
             (security == Security::kMutualTls ? ", keyFile and clientCAFile" : " and keyFile") +
             ", or set \"unsafe: true\" for plain HTTP");
  }
}

}  // namespace

std::map<std::string, std::string> ServerOptions::fixed() const {
  return {{"listen", listen.ToString()}, {"tls", tls ? "on" : "off"}};
}

ServerOptions ReadServerOptions(const Reader& section, const std::filesystem::path& base,
                                ServerOptions defaults,
                                std::initializer_list<std::string_view> other_limits) {
  ServerOptions options = std::move(defaults);
  if (const Reader listen = section["listen"]; listen.present()) {
    if (Result<Address> address = Address::Parse(listen.Text(), base); address.ok()) {
      options.listen = *std::move(address);
    } else if (listen.node().is_scalar()) {
      listen.Fail(address.error().message);
    }
  } else if (section["unsafe"].Bool() && !options.listen.is_unix()) {
    options.listen.host = "127.0.0.1";  // Only `listen` opens plain HTTP to other hosts.
  }
  CheckSecurity(section, options.security);
  if (const Reader tls = section["tls"]; tls.present() && options.security != Security::kPlain) {
    options.tls = ReadTlsOptions(tls, base, options.security == Security::kMutualTls);
  }
  options.limits = ReadServerLimits(section["limits"], options.limits, other_limits);
  return options;
}

}  // namespace hotconf::http
