#pragma once

#include <functional>
#include <optional>
#include <string>

#include "watchers/remote/requester.h"
#include "watchers/vault/options.h"
#include "watchers/vault/wire.h"

namespace hotconf::vault {

// Requests to one Vault, one at a time. Loop thread only.
class Client {
 public:
  struct Request {
    std::string path;                 // Under /v1/.
    std::optional<std::string> body;  // Makes it a write.
  };
  using OnAnswer = std::function<void(const Result<Answer>&)>;

  // `options` must outlive it.
  Client(Loop& loop, net::HttpClient& http, const Options& options, const Limits& limits);

  // Replaces any that is under way. `token` may be empty.
  void Send(const Request& request, const std::string& token, OnAnswer done);
  void Cancel() { requester_.Cancel(); }
  Duration TakeRetryAfter() { return requester_.TakeRetryAfter(); }

 private:
  const Options& options_;
  const Limits limits_;
  remote::Requester requester_;
};

Client::Request LookUpToken();
Client::Request RenewToken(Duration increment);
Client::Request LookUpLease(const std::string& id);
Client::Request RenewLease(const std::string& id, Duration increment);

}  // namespace hotconf::vault
