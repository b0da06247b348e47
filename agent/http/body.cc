#include "agent/http/body.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/files.h"

namespace hotconf::http {
namespace {

// From this capacity on, a body is a mapping of its own: malloc would keep it once freed, and only
// the pages that have been written count as resident.
constexpr size_t kMappedCapacity = 128 * kKiB;

char* Mapped(void* address) {
  return address == MAP_FAILED ? nullptr : static_cast<char*>(address);
}

}  // namespace

Body::Body(Body&& other) noexcept { *this = std::move(other); }

Body& Body::operator=(Body&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  return *this;
}

Body::~Body() {
  if (capacity_ >= kMappedCapacity) {
    munmap(data_, capacity_);
  } else {
    std::free(data_);
  }
}

std::string_view Body::text() const {
  static constexpr std::array<char, kPadding> kNothing{};
  return {data_ != nullptr ? data_ : kNothing.data(), size_};
}

bool Body::Append(std::string_view bytes) {
  const size_t needed = padded_size() + bytes.size();
  if (needed > capacity_ && !Grow(needed)) return false;
  size_ += bytes.copy(data_ + size_, bytes.size());
  std::memset(data_ + size_, 0, kPadding);
  return true;
}

bool Body::Grow(size_t needed) {
  const size_t capacity = std::max(needed, 2 * capacity_);
  char* grown = nullptr;
  if (capacity < kMappedCapacity) {
    grown = static_cast<char*>(std::realloc(data_, capacity));
  } else if (capacity_ >= kMappedCapacity) {
    grown = Mapped(mremap(data_, capacity_, capacity, MREMAP_MAYMOVE));
  } else {
    grown =
        Mapped(mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (grown == nullptr) return false;
    text().copy(grown, size_);
    std::free(data_);
  }
  if (grown == nullptr) return false;
  data_ = grown;
  capacity_ = capacity;
  return true;
}

}  // namespace hotconf::http
