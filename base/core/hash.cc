#include "base/core/hash.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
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

constexpr auto kHexPairs = [] {
  std::array<std::array<char, 2>, 256> pairs{};
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {kHexDigits[i / 16], kHexDigits[i % 16]};
  return pairs;
}();

void WriteHex(std::span<const unsigned char> bytes, char* out) {
  for (const unsigned char byte : bytes) out = std::copy_n(kHexPairs[byte].data(), 2, out);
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

using MacContext = std::unique_ptr<EVP_MAC_CTX, void (*)(EVP_MAC_CTX*)>;

// Likewise, where HMAC() would look up two.
const EVP_MAC_CTX* UnkeyedHmac() {
  static const EVP_MAC_CTX* const kPrepared = [] {
    static EVP_MAC* const kFetched = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
    EVP_MAC_CTX* const context = EVP_MAC_CTX_new(kFetched);
    std::string digest = "SHA256";
    const std::array parameters = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
        OSSL_PARAM_construct_end()};
    RequireOpenSsl(EVP_MAC_CTX_set_params(context, parameters.data()));
    return context;
  }();
  return kPrepared;
}

}  // namespace

std::string Sha256(std::string_view bytes) { return Hash::Of(bytes).hex(); }

std::string HmacSha256(std::string_view key, std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> sum{};
  const MacContext mac(EVP_MAC_CTX_dup(UnkeyedHmac()), EVP_MAC_CTX_free);
  if (!mac) std::abort();
  // A null key would mean that of an earlier call.
  const auto* key_bytes = reinterpret_cast<const unsigned char*>(key.empty() ? "" : key.data());
  RequireOpenSsl(EVP_MAC_init(mac.get(), key_bytes, key.size(), nullptr));
  RequireOpenSsl(EVP_MAC_update(mac.get(), reinterpret_cast<const unsigned char*>(bytes.data()),
                                bytes.size()));
  RequireOpenSsl(EVP_MAC_final(mac.get(), sum.data(), nullptr, sum.size()));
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
