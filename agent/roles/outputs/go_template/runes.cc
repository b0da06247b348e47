#include "agent/roles/outputs/go_template/runes.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

#include <array>

namespace hotconf::go_template {

Rune TakeRune(std::string_view& text) {
  ucs4_t code = 0;
  const int size = u8_mbtoucr(&code, reinterpret_cast<const uint8_t*>(text.data()), text.size());
  const Rune rune{size > 0 ? code : kReplacement, text.substr(0, size > 0 ? size : 1)};
  text.remove_prefix(rune.bytes.size());
  return rune;
}

size_t CountRunes(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) TakeRune(text);
  return count;
}

bool IsRune(char32_t code) { return code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF); }

std::string Encode(char32_t code) {
  std::array<uint8_t, 4> bytes{};
  const int size = u8_uctomb(bytes.data(), IsRune(code) ? code : kReplacement, bytes.size());
  return {bytes.begin(), bytes.begin() + size};
}

bool IsPrint(char32_t code) {
  constexpr uint32_t kGraphic = UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_M | UC_CATEGORY_MASK_N |
                                UC_CATEGORY_MASK_P | UC_CATEGORY_MASK_S;
  return code == ' ' || uc_is_general_category_withtable(code, kGraphic);
}

bool IsNamePart(char32_t code) {
  return code == '_' ||
         uc_is_general_category_withtable(code, UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_Nd);
}

char32_t Upper(char32_t code) { return uc_toupper(code); }
char32_t Lower(char32_t code) { return uc_tolower(code); }

}  // namespace hotconf::go_template
