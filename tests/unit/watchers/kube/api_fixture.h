#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <chrono>
#include <memory>
#include <string>

#include "tests/unit/support/scripted_server.h"
#include "tests/unit/support/wait.h"
#include "watchers/kube/client.h"
#include "watchers/kube/credentials.h"

namespace hotconf::kube {

// A Client whose API server is the test itself. Set `options_` and `access_` before client().
class ApiFixture : public testing::Test {
 protected:
  Client& client() {
    if (!client_) {
      log_.SetLevels({{"", LogLevel::kDebug}});
      client_ = std::make_unique<Client>(
          loop_, http_, log_, options_,
          std::make_unique<Credentials>(loop_, options_, Surroundings{}, access_));
    }
    return *client_;
  }

  Loop loop_;
  test::ScriptedServer server_{loop_};
  net::HttpClient http_{loop_};
  std::string logged_;
  Log log_{[this](LogLevel, std::string_view line) { logged_ += fmt::format("{}\n", line); }};
  ClientOptions options_{.ns = "ns",
                         .request_timeout = std::chrono::hours(1),
                         .watch_timeout = std::chrono::hours(1),
                         .retry_delay = std::chrono::milliseconds(1),
                         .max_retry_delay = std::chrono::milliseconds(4),
                         .event_delay = {}};
  Access access_{.identity = {.server = server_.url(), .token = "canary"}};

 private:
  std::unique_ptr<Client> client_;
};

}  // namespace hotconf::kube
