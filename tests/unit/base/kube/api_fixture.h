#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <chrono>
#include <memory>
#include <string>

#include "base/kube/client.h"
#include "base/kube/credentials.h"
#include "tests/unit/support/scripted_server.h"
#include "tests/unit/support/wait.h"

namespace hotconf::kube {

// A Client whose API server is the test itself. Set `options` and `access` before client().
class ApiFixture : public testing::Test {
 protected:
  Client& client() {
    if (!client_) {
      log.SetLevels({{"", LogLevel::kDebug}});
      client_ = std::make_unique<Client>(
          loop, http, log, options,
          std::make_unique<Credentials>(loop, options, Surroundings{}, access));
    }
    return *client_;
  }

  Loop loop;
  test::ScriptedServer server{loop};
  net::HttpClient http{loop};
  std::string logged;
  Log log{[this](LogLevel, std::string_view line) { logged += fmt::format("{}\n", line); }};
  ClientOptions options{.ns = "ns",
                        .request_timeout = std::chrono::hours(1),
                        .watch_timeout = std::chrono::hours(1),
                        .retry_delay = std::chrono::milliseconds(1),
                        .max_retry_delay = std::chrono::milliseconds(4),
                        .event_delay = {}};
  Access access{.identity = {.server = server.url(), .token = "canary"}};

 private:
  std::unique_ptr<Client> client_;
};

}  // namespace hotconf::kube
