#pragma once

#include <functional>

#include "agent/roles/action/action.h"
#include "base/core/result.h"
#include "base/http_client/http_client.h"

namespace hotconf::action {

// Reads the files that the action names.
Result<net::Request> RequestFor(const HttpAction& http, Duration timeout);

// Makes one request at a time, and follows its redirects if the action asks for that. Loop thread
// only. Destroying it cancels the request, and `done` may do that.
class Requester {
 public:
  using Done = std::function<void(const Result<net::Response>&)>;

  explicit Requester(net::HttpClient& client) : client_(client) {}

  // `http` must outlive the request.
  void Send(const HttpAction& http, net::Request request, Done done, int redirects = 0);
  void Cancel() { call_.Cancel(); }

 private:
  net::HttpClient& client_;
  net::Call call_;
};

}  // namespace hotconf::action
