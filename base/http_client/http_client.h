#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/core/result.h"
#include "base/http_client/call.h"
#include "base/http_client/message.h"
#include "base/loop/loop.h"

namespace hotconf::net {

class Multi;

// HTTP/1.1 requests on a loop, over connections that are kept for reuse. Costs nothing until the
// first request. Loop thread only. Callbacks never run inside a call to the client; they may start
// and cancel requests, but must not destroy the client.
class HttpClient {
 public:
  // Gets a Response whatever its status. Otherwise the error is kInvalid for a request that cannot
  // be sent, kLimit past `max_bytes`, or kUnavailable. It holds no credential and no query string.
  using Done = std::function<void(Result<Response>)>;
  using OnData = std::function<void(std::string_view bytes)>;

  explicit HttpClient(Loop& loop);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  Call Send(Request request, Done done);
  // The body of a 2xx answer goes to `on_data` as it arrives, without limit; the first call, which
  // may have no bytes, comes as soon as the head is in. Any other body is kept whole for `done`.
  Call Stream(Request request, OnData on_data, Done done);

 private:
  Loop& loop_;
  std::unique_ptr<Multi> multi_;
};

}  // namespace hotconf::net
