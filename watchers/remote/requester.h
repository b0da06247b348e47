#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "base/core/lifetime.h"
#include "base/http_client/http_client.h"
#include "base/loop/worker.h"

namespace hotconf::remote {

// One request at a time, whose answer is decoded off the loop if it is large. Loop thread only.
class Requester {
 public:
  Requester(Loop& loop, net::HttpClient& http) : http_(http), worker_(loop) {}

  // Replaces any request under way. `decode` may run on any thread, so it must own what it uses.
  template <typename T>
  void Ask(const net::Request& request, std::function<Result<T>(const net::Response&)> decode,
           std::function<void(Result<T>)> done) {
    Cancel();
    call_ = http_.Send(request, [this, decoder = std::move(decode),
                                 then = std::move(done)](Result<net::Response> answer) {
      if (!answer.ok()) return then(answer.error());
      if (!answer->ok()) retry_after_ = answer->RetryAfter();
      if (answer->body.size() <= kLargestOnLoop) return then(decoder(*answer));
      const auto large = std::make_shared<const net::Response>(*std::move(answer));
      worker_.Submit([decoder, large] { return decoder(*large); }, asked_.Guard(then));
    });
  }

  void Cancel() {
    call_.Cancel();
    asked_.Reset();
  }

  // How long a refusal has asked to be left alone, since the last call of this.
  Duration TakeRetryAfter() { return std::exchange(retry_after_, {}); }

 private:
  static constexpr size_t kLargestOnLoop = 128 * kKiB;

  net::HttpClient& http_;
  Duration retry_after_{};
  Lifetime asked_;
  net::Call call_;
  Worker worker_;
};

}  // namespace hotconf::remote
