#include "base/http_server/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "base/core/files.h"

namespace hotconf::http {
namespace {

// From this capacity on, a buffer is a mapping of its own: malloc would keep it once freed, and
// only the pages that have been written count as resident.
constexpr size_t kMappedCapacity = 128 * kKiB;

char* Mapped(void* address) {
  return address == MAP_FAILED ? nullptr : static_cast<char*>(address);
}

}  // namespace

Buffer::Buffer(Buffer&& other) noexcept { *this = std::move(other); }

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(capacity_, other.capacity_);
  return *this;
}

Buffer::~Buffer() {
  if (capacity_ >= kMappedCapacity) {
    munmap(data_, capacity_);
  } else {
    std::free(data_);
  }
}

bool Buffer::Grow(size_t needed, size_t used) {
  // A power of two, so that the system aligns a large mapping to its huge pages.
  const size_t capacity = std::bit_ceil(needed);
  char* grown = nullptr;
  if (capacity < kMappedCapacity) {
    grown = static_cast<char*>(std::realloc(data_, capacity));
  } else if (capacity_ >= kMappedCapacity) {
    grown = Mapped(mremap(data_, capacity_, capacity, MREMAP_MAYMOVE));
  } else {
    grown =
        Mapped(mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (grown == nullptr) return false;
    std::copy_n(data_, used, grown);
    std::free(data_);
  }
  if (grown == nullptr) return false;
  data_ = grown;
  capacity_ = capacity;
  return true;
}

void Buffer::AskForHugePages() const {
  if (capacity_ >= 4 * kMiB) madvise(data_, capacity_, MADV_HUGEPAGE);
}

std::optional<Buffer> SpareBuffer::Lend() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(lent_, true)) return std::nullopt;
  return std::move(buffer_);
}

void SpareBuffer::Return(Buffer buffer, size_t used) {
  const std::lock_guard lock(mutex_);
  needed_ = needed_ || used >= buffer.capacity() / 4;
  buffer_ = std::move(buffer);
  lent_ = false;
}

bool SpareBuffer::Sweep() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(needed_, false) || lent_) return true;
  buffer_ = Buffer();
  return false;
}

}  // namespace hotconf::http
