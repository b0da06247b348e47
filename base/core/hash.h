#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace hotconf {

// All three return lower-case hexadecimal.
std::string Sha256(std::string_view bytes);
std::string HmacSha256(std::string_view key, std::string_view bytes);
std::string RandomHex(size_t bytes);

// A SHA-256 that takes no allocation, for where many are kept. All zeros stand for none.
class Hash {
 public:
  static Hash Of(std::string_view bytes);
  // Nothing unless it is as hex() gives it.
  static std::optional<Hash> FromHex(std::string_view hex);

  // As Sha256() gives it.
  std::string hex() const;
  bool operator==(const Hash&) const = default;

 private:
  friend class Digest;

  std::array<unsigned char, 32> sum_{};
};

// Hashes a sequence of fields, so that ("ab", "c") and ("a", "bc") differ.
class Digest {
 public:
  Digest();

  Digest& Add(std::string_view field);
  // The same as Add(hash.hex()).
  Digest& Add(const Hash& hash);
  // "sha256:" and 64 digits.
  std::string Finish() const;

 private:
  using Context = std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)>;

  // The next `size` bytes of the buffer, which is first emptied if need be.
  char* Room(size_t size);

  Context context_;
  std::array<char, 4096> buffer_;  // A call to the library costs more than a short field does.
  size_t buffered_ = 0;
};

}  // namespace hotconf
