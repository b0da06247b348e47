#include "agent/roles/debugger/placement/packed_labels.h"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace hotconf::placement {
namespace {

using TextSize = uint32_t;

void PackText(std::string_view text, std::string& bytes) {
  const auto size = static_cast<TextSize>(text.size());
  bytes.append(std::bit_cast<std::array<char, sizeof size>>(size).data(), sizeof size);
  bytes.append(text.substr(0, size));
}

std::string_view TakeText(std::string_view& bytes) {
  TextSize size = 0;
  std::memcpy(&size, bytes.data(), sizeof size);
  const std::string_view text = bytes.substr(sizeof size, size);
  bytes.remove_prefix(sizeof size + size);
  return text;
}

}  // namespace

PackedLabels::PackedLabels(const Labels& labels) {
  for (const auto& [key, value] : labels) {
    PackText(key, bytes_);
    PackText(value, bytes_);
  }
  bytes_.shrink_to_fit();
}

std::optional<std::string_view> PackedLabels::Find(std::string_view key) const {
  for (std::string_view rest = bytes_; !rest.empty();) {
    const bool found = TakeText(rest) == key;
    const std::string_view value = TakeText(rest);
    if (found) return value;
  }
  return std::nullopt;
}

}  // namespace hotconf::placement
