#include "base/core/hash.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

namespace hotconf {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

// Without a table or a branch, so that the compiler can do many bytes at once.
void WriteHex(std::span<const unsigned char> bytes, char* __restrict out) {
  const auto digit = [](unsigned char half) {
    return static_cast<char>(half + (half < 10 ? '0' : 'a' - 10));
  };
  for (size_t i = 0; i < bytes.size(); ++i) {
    out[2 * i] = digit(bytes[i] >> 4);
    out[2 * i + 1] = digit(bytes[i] & 0xf);
  }
}

std::string Hex(std::span<const unsigned char> bytes) {
  std::string hex(2 * bytes.size(), '\0');
  WriteHex(bytes, hex.data());
  return hex;
}

// These calls fail only for lack of memory, or of the algorithm.
void RequireOpenSsl(int status) {
  if (status != 1) std::abort();
}

// Looking the algorithm up costs more than hashing a short text with it.
const EVP_MD* Sha256Algorithm() {
  static const EVP_MD* const kFetched = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return kFetched;
}

}  // namespace

std::string Sha256(std::string_view bytes) { return Hash::Of(bytes).hex(); }

std::string HmacSha256(std::string_view key, std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> sum{};
  HMAC(Sha256Algorithm(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), sum.data(), nullptr);
  return Hex(sum);
}

std::string RandomHex(size_t bytes) {
  std::vector<unsigned char> random(bytes);
  RequireOpenSsl(RAND_bytes(random.data(), static_cast<int>(bytes)));
  return Hex(random);
}

Hash Hash::Of(std::string_view bytes) {
  Hash hash;
  RequireOpenSsl(EVP_Digest(bytes.data(), bytes.size(), hash.sum_.data(), nullptr,
                            Sha256Algorithm(), nullptr));
  return hash;
}

std::optional<Hash> Hash::FromHex(std::string_view hex) {
  Hash hash;
  if (hex.size() != 2 * hash.sum_.size() || hex.find_first_not_of(kHexDigits) != hex.npos) {
    return std::nullopt;
  }
  for (size_t i = 0; i < hash.sum_.size(); ++i) {
    std::from_chars(hex.data() + 2 * i, hex.data() + 2 * i + 2, hash.sum_[i], 16);
  }
  return hash;
}

std::string Hash::hex() const { return Hex(sum_); }

Digest::Digest() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_) std::abort();
  RequireOpenSsl(EVP_DigestInit_ex(context_.get(), Sha256Algorithm(), nullptr));
}

Digest& Digest::Add(std::string_view field) {
  std::array<char, 24> length;
  char* end = std::to_chars(length.data(), &length.back(), field.size()).ptr;
  *end++ = ':';
  std::copy(length.data(), end, Room(end - length.data()));
  while (!field.empty()) {
    const std::string_view piece = field.substr(0, buffer_.size());
    piece.copy(Room(piece.size()), piece.size());
    field.remove_prefix(piece.size());
  }
  return *this;
}

Digest& Digest::Add(const Hash& hash) {
  constexpr std::string_view kLength = "64:";
  char* out = Room(kLength.size() + 2 * hash.sum_.size());
  WriteHex(hash.sum_, out + kLength.copy(out, kLength.size()));
  return *this;
}

std::string Digest::Finish() const {
  const Context ending(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!ending) std::abort();
  Hash hash;
  RequireOpenSsl(EVP_MD_CTX_copy_ex(ending.get(), context_.get()));
  RequireOpenSsl(EVP_DigestUpdate(ending.get(), buffer_.data(), buffered_));
  RequireOpenSsl(EVP_DigestFinal_ex(ending.get(), hash.sum_.data(), nullptr));
  return "sha256:" + hash.hex();
}

char* Digest::Room(size_t size) {
  if (size > buffer_.size() - buffered_) {
    RequireOpenSsl(EVP_DigestUpdate(context_.get(), buffer_.data(), std::exchange(buffered_, 0)));
  }
  return buffer_.data() + std::exchange(buffered_, buffered_ + size);
}

}  // namespace hotconf
