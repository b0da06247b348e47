#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace hotconf {

// All three return lower-case hexadecimal.
std::string Sha256(std::string_view bytes);
std::string HmacSha256(std::string_view key, std::string_view bytes);
std::string RandomHex(size_t bytes);

// Hashes a sequence of fields, so that ("ab", "c") and ("a", "bc") differ.
class Digest {
 public:
  Digest& Add(std::string_view field);
  // "sha256:" and 64 digits.
  std::string Finish() const;

 private:
  std::string fields_;
};

}  // namespace hotconf
