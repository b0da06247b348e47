// The memory of request bodies.
#pragma once

#include <cstddef>
#include <mutex>
#include <optional>

namespace hotconf::http {

// A large one grows without being copied, and its memory goes straight back to the system.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  // Null until it has a capacity.
  char* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  // Keeps the first `used` bytes. `needed` is above capacity(). False if the system has no memory.
  [[nodiscard]] bool Grow(size_t needed, size_t used);
  // Makes a buffer of megabytes faster to fill and to read, but up to 2 MiB of it that was never
  // written may then be resident.
  void AskForHugePages() const;

 private:
  char* data_ = nullptr;
  size_t capacity_ = 0;
};

// The one Buffer that a listener keeps from one large body to the next, because getting new pages
// from the system costs as much as parsing them. Any thread.
class SpareBuffer {
 public:
  // None while another body has it.
  std::optional<Buffer> Lend();
  // Takes back what was lent, of which `used` bytes were needed.
  void Return(Buffer buffer, size_t used);
  // Frees it unless it is lent, or a good part of it has been needed since the last call. Returns
  // whether there is anything left to free later.
  bool Sweep();

 private:
  std::mutex mutex_;  // Guards all that follows.
  Buffer buffer_;
  bool lent_ = false;
  bool needed_ = false;
};

}  // namespace hotconf::http
