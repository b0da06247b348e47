#pragma once

#include <string>
#include <string_view>

namespace hotconf {

// `from` must not be empty. What is put in is not searched again.
inline std::string ReplaceAll(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace hotconf
