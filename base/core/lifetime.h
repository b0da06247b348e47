#pragma once

#include <memory>
#include <utility>

namespace hotconf {

// Lets a callback outlive the object that it refers to: once the Lifetime member is gone, what it
// guarded does nothing. Guarded functions must be called on the thread that destroys the owner.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  template <typename Function>
  auto Guard(Function function) const {
    return [alive = std::weak_ptr(alive_), guarded = std::move(function)](auto&&... args) mutable {
      if (!alive.expired()) guarded(std::forward<decltype(args)>(args)...);
    };
  }

  // Disarms everything guarded so far.
  void Reset() { alive_ = std::make_shared<bool>(); }

 private:
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace hotconf
