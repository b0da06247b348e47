// Unicode as Go sees it: a string is bytes, and each byte that is not UTF-8 is one U+FFFD.
#pragma once

#include <string>
#include <string_view>

namespace hotconf::go_template {

inline constexpr char32_t kReplacement = 0xFFFD;

struct Rune {
  char32_t code = 0;
  std::string_view bytes;

  bool valid() const { return code != kReplacement || bytes.size() > 1; }
};

// Removes the first rune of `text`, which must not be empty.
Rune TakeRune(std::string_view& text);
size_t CountRunes(std::string_view text);
bool IsRune(char32_t code);
// U+FFFD unless IsRune().
std::string Encode(char32_t code);

bool IsPrint(char32_t code);
// A letter, a digit or `_`.
bool IsNamePart(char32_t code);
char32_t Upper(char32_t code);
char32_t Lower(char32_t code);

}  // namespace hotconf::go_template
