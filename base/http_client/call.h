#pragma once

#include <functional>
#include <utility>

namespace hotconf::net {

// A request in flight. Destroying or replacing it cancels the request, after which none of its
// callbacks runs. Those callbacks may do so too, and it may outlive the client. Loop thread only.
class [[nodiscard]] Call {
 public:
  Call() = default;
  explicit Call(std::function<void()> cancel) : cancel_(std::move(cancel)) {}
  Call(Call&& other) noexcept : cancel_(std::exchange(other.cancel_, nullptr)) {}
  Call& operator=(Call&& other) noexcept {
    Cancel();
    cancel_ = std::exchange(other.cancel_, nullptr);
    return *this;
  }
  ~Call() { Cancel(); }

  // Harmless once the request has ended.
  void Cancel() {
    if (cancel_) std::exchange(cancel_, nullptr)();
  }
  // Lets the request run to its end, or the client's. Guard its callback with a Lifetime.
  void Detach() { cancel_ = nullptr; }

 private:
  std::function<void()> cancel_;
};

}  // namespace hotconf::net
