// The readers behind format.h. Each takes UTF-8 text, and gives one mapping, or a null node if the
// text sets nothing. But for TOML, lines end in LF.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "base/document/document.h"

namespace hotconf {

Result<Node> ReadToml(std::string_view text, const Limits& limits);
Result<Node> ReadIni(std::string_view text, const Limits& limits);
Result<Node> ReadEnv(std::string_view text, const Limits& limits);
Result<Node> ReadProperties(std::string_view text, const Limits& limits);

// Removes the first line from `text`, and returns it without its end.
std::string_view TakeLine(std::string_view& text);
// `text` without any of the `characters` at its start.
std::string_view Skip(std::string_view text, std::string_view characters);
// `text` without what Python, and so configparser, takes for space at either end.
std::string_view TrimUnicode(std::string_view text);

// A flat mapping of strings, in which a name that is set again takes the later value.
class Assignments {
 public:
  explicit Assignments(const Limits& limits) : limits_(limits) {}

  Result<void> Set(std::string name, std::string value, int line);
  Node Finish() && { return std::move(mapping_); }

 private:
  const Limits& limits_;
  Node mapping_;
  std::unordered_map<std::string, size_t> places_;
};

}  // namespace hotconf
