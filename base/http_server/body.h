#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "base/http_server/buffer.h"

namespace hotconf::http {

// A request's body.
class Body {
 public:
  // This many readable bytes follow the text, even an empty one, so simdjson can parse it in place.
  static constexpr size_t kPadding = 64;

  Body() = default;
  Body(Body&& other) noexcept;
  Body& operator=(Body&& other) noexcept;
  ~Body();

  std::string_view text() const;
  const char* data() const { return text().data(); }
  size_t size() const { return size_; }
  size_t padded_size() const { return size_ + kPadding; }

  // Uses `spare` until it is destroyed, if that is free. Once, before the first Append().
  void Borrow(std::shared_ptr<SpareBuffer> spare);
  // False if the system has no memory for it.
  [[nodiscard]] bool Append(std::string_view bytes);

 private:
  Buffer buffer_;
  size_t size_ = 0;
  std::shared_ptr<SpareBuffer> lender_;  // Null if the buffer is its own.
};

}  // namespace hotconf::http
