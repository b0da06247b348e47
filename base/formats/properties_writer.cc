// In ASCII, so that Java reads the same whether it takes the file for Latin-1 or for UTF-8.
#include <fmt/core.h>

#include <set>

#include "base/document/encoding.h"
#include "base/formats/writers.h"

namespace hotconf {
namespace {

// With a backslash before each of the `special` characters, and before a leading space.
std::string EscapedProperty(std::string_view text, std::u16string_view special) {
  std::string escaped;
  for (const char16_t unit : ToUtf16(text)) {
    if (const size_t control = std::u16string_view(u"\t\n\r\f").find(unit);
        control != std::string::npos) {
      escaped += {'\\', "tnrf"[control]};
    } else if (unit < ' ' || unit > '~') {
      escaped += fmt::format("\\u{:04X}", static_cast<unsigned>(unit));
    } else {
      if (special.find(unit) != std::string::npos || (unit == ' ' && escaped.empty())) {
        escaped += '\\';
      }
      escaped += static_cast<char>(unit);
    }
  }
  return escaped;
}

}  // namespace

std::string WriteProperties(const Node& root, Errors& errors) {
  std::string file;
  std::set<std::string> keys;
  for (const auto& [key, leaf] : LeavesOf(root)) {
    if (leaf->is_list()) {
      errors.push_back({.message = "is a list, which properties cannot hold", .key = key});
    } else if (!keys.insert(key).second) {
      errors.push_back({.message = "would be written twice as a property", .key = key});
    }
    file += EscapedProperty(key, u"\\ =:#!") + "=" + EscapedProperty(leaf->text, u"\\") + "\n";
  }
  return file;
}

}  // namespace hotconf
