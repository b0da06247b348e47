#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "agent/role/command.h"
#include "base/core/json_fwd.h"
#include "base/http_client/http_client.h"
#include "base/http_server/address.h"
#include "base/loop/loop.h"

namespace hotconf {

// Blocking requests to a running agent.
class AdminClient {
 public:
  // "--admin".
  static Flag AddressFlag();
  // Runs `use` with a client for that flag, or reports wrong usage.
  static ExitCode With(const Arguments& arguments,
                       const std::function<ExitCode(AdminClient&)>& use);

  // Without an address, it tries each of the default sockets.
  explicit AdminClient(std::optional<http::Address> address) : address_(std::move(address)) {}

  // `target` is a path and query. A refused reload is a report like any other. The error is
  // kUnavailable if no agent answered, or it has no configuration yet.
  Result<Json> Send(std::string_view method, const std::string& target,
                    Duration timeout = std::chrono::minutes(1));

 private:
  Result<net::Response> Exchange(net::Request request);

  std::optional<http::Address> address_;
  Loop loop_;
  net::HttpClient http_{loop_};
};

}  // namespace hotconf
