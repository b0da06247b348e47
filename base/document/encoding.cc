#include "base/document/encoding.h"

#include <algorithm>
#include <locale>

#include "base/core/text.h"

namespace hotconf {
namespace {

// Unlike iconv, this loads no module, of which the container image has none.
template <typename Unit>
const auto& Facet() {
  return std::use_facet<std::codecvt<Unit, char, std::mbstate_t>>(std::locale::classic());
}

template <typename Unit>
std::basic_string<Unit> FromUtf8(std::string_view text) {
  std::basic_string<Unit> units(text.size(), Unit());
  std::mbstate_t state{};
  const char* read = nullptr;
  Unit* written = nullptr;
  Facet<Unit>().in(state, text.begin(), text.end(), read, units.data(), units.data() + units.size(),
                   written);
  units.resize(written - units.data());
  return units;
}

std::optional<std::string> FromMarkedUtf16(std::string_view bytes) {
  if (bytes.size() % 2 != 0) return std::nullopt;
  const size_t high = bytes.front() == '\xfe' ? 0 : 1;
  std::u16string units;
  for (size_t i = 2; i < bytes.size(); i += 2) {
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[i + high]) << 8 |
                                   static_cast<unsigned char>(bytes[i + 1 - high]));
  }
  return FromUtf16(units);
}

int FirstBinaryLine(std::string_view bytes) {
  for (int line = 1;; ++line) {
    const size_t end = bytes.find('\n');
    if (end == std::string_view::npos || !IsText(bytes.substr(0, end))) return line;
    bytes.remove_prefix(end + 1);
  }
}

}  // namespace

bool IsText(std::string_view bytes) {
  return IsUtf8(bytes) && bytes.find('\0') == std::string_view::npos;
}

Result<std::string_view> DecodeText(std::string_view bytes, const Limits& limits,
                                    std::string& storage) {
  if (bytes.size() > std::max(limits.entry_bytes, limits.unpacked_bytes)) {
    return OverLimit("has more bytes", "entryBytes", limits.entry_bytes);
  }
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    std::optional<std::string> text = FromMarkedUtf16(bytes);
    if (!text) return Error{"is not whole UTF-16 text; save it as UTF-8"};
    storage = *std::move(text);
    bytes = storage;
  }
  bytes = WithoutBom(bytes);
  if (!IsText(bytes)) {
    return Error{.message = "is not UTF-8 text; save it as UTF-8", .line = FirstBinaryLine(bytes)};
  }
  // Unseen, it would become a part of a key.
  const size_t stray = bytes.starts_with("\ufeff") ? 0 : bytes.find("\n\ufeff");
  if (stray == std::string_view::npos) return bytes;
  return Error{
      .message = "has a byte order mark past its start, as when files are joined; remove it",
      .line = LineOf(bytes, stray + 1)};
}

std::string_view WithLineFeeds(std::string_view text, std::string& storage) {
  if (text.find('\r') == std::string_view::npos) return text;
  std::string plain;
  plain.reserve(text.size());
  char previous = '\0';
  for (const char c : text) {
    if (c != '\n' || previous != '\r') plain += c == '\r' ? '\n' : c;
    previous = c;
  }
  storage = std::move(plain);
  return storage;
}

int LineOf(std::string_view text, size_t offset) {
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

std::optional<std::string> FromUtf16(std::u16string_view units) {
  std::string text(3 * units.size(), '\0');
  std::mbstate_t state{};
  const char16_t* read = nullptr;
  char* written = nullptr;
  Facet<char16_t>().out(state, units.begin(), units.end(), read, text.data(),
                        text.data() + text.size(), written);
  if (read != units.end()) return std::nullopt;
  text.resize(written - text.data());
  return text;
}

std::u16string ToUtf16(std::string_view text) { return FromUtf8<char16_t>(text); }

std::u32string CodePoints(std::string_view text) { return FromUtf8<char32_t>(text); }

}  // namespace hotconf
