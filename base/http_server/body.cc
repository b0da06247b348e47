#include "base/http_server/body.h"

#include <array>
#include <cstring>
#include <optional>
#include <utility>

namespace hotconf::http {

Body::Body(Body&& other) noexcept { *this = std::move(other); }

Body& Body::operator=(Body&& other) noexcept {
  std::swap(buffer_, other.buffer_);
  std::swap(size_, other.size_);
  std::swap(lender_, other.lender_);
  return *this;
}

Body::~Body() {
  if (lender_) lender_->Return(std::move(buffer_), size_);
}

std::string_view Body::text() const {
  static constexpr std::array<char, kPadding> kNothing{};
  return {size_ > 0 ? buffer_.data() : kNothing.data(), size_};
}

void Body::Borrow(std::shared_ptr<SpareBuffer> spare) {
  std::optional<Buffer> lent = spare->Lend();
  if (!lent) return;
  buffer_ = *std::move(lent);
  lender_ = std::move(spare);
}

bool Body::Append(std::string_view bytes) {
  const size_t needed = padded_size() + bytes.size();
  if (needed > buffer_.capacity()) {
    if (!buffer_.Grow(needed, size_)) return false;
    if (lender_) buffer_.AskForHugePages();  // Other buffers may hold only what is counted.
  }
  size_ += bytes.copy(buffer_.data() + size_, bytes.size());
  std::memset(buffer_.data() + size_, 0, kPadding);
  return true;
}

}  // namespace hotconf::http
