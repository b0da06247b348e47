#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/http_server/exchange.h"
#include "base/http_server/message.h"

namespace hotconf::http {

// Gets each whole request, and must not block. An exception is logged and becomes a 500.
using Handler = std::function<void(const ExchangePtr&)>;

// What a server serves. Only `make_handler` is required.
struct Service {
  // The values of the `route` label. One that ends in "/" covers the paths below it too, except
  // for "/" itself. Any other path is counted as "other". They route nothing.
  std::vector<std::string> routes;

  // Makes the handler of one thread, on that thread, so its state needs no lock. A server with a
  // thread of its own has a second for large bodies. A handler that has had nothing to do for a few
  // seconds is destroyed, which frees its buffers and its old snapshot: what answers later must not
  // refer to it.
  std::function<Handler()> make_handler;

  // Server's loop. Sees each head before the body is read and before its size is checked against
  // `limits.bodyBytes`, which is passed. A response ends the request.
  std::function<std::optional<Response>(const Request& head, size_t body_limit)> screen;

  // Server's loop. Words the server's own refusals, such as 400, 408, 413, 431 and 503. The default
  // is TextResponse(status, reason).
  std::function<Response(int status, std::string_view reason)> refuse;
};

// A `make_handler` that gives each thread its own T(args...), and calls its
// `Handle(const ExchangePtr&)`. The arguments are copied: wrap references in std::ref or std::cref.
template <typename T, typename... Args>
std::function<Handler()> PerThread(Args... args) {
  return [args...]() -> Handler {
    return [state = std::make_shared<T>(args...)](const ExchangePtr& exchange) {
      state->Handle(exchange);
    };
  };
}

}  // namespace hotconf::http
