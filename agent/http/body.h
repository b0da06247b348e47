#pragma once

#include <cstddef>
#include <string_view>

namespace hotconf::http {

// A request's body. A large one grows without being copied, and its memory goes straight back to
// the system.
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

  // False if the system has no memory for it.
  [[nodiscard]] bool Append(std::string_view bytes);

 private:
  bool Grow(size_t needed);

  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace hotconf::http
