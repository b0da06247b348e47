#include "base/formats/readers.h"

#include <algorithm>
#include <array>

namespace hotconf {

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view Skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view TrimUnicode(std::string_view text) {
  static constexpr auto kSpaces = std::to_array<std::string_view>(
      {" ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\x1c",   "\x1d",
       "\x1e",   "\x1f",   "\u0085", "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002",
       "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200a",
       "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"});
  for (size_t before = 0; std::exchange(before, text.size()) != text.size();) {
    for (const std::string_view space : kSpaces) {
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

Result<void> Assignments::Set(std::string name, std::string value, int line) {
  std::vector<Node>& members = mapping_.children;
  const auto [place, added] = places_.emplace(name, members.size());
  if (places_.size() > limits_.entries) {
    Error error = OverLimit("has more entries", "entries", limits_.entries);
    error.line = line;
    return error;
  }
  if (members.empty()) mapping_ = {.kind = Node::Kind::kMap, .line = line};
  if (added) members.emplace_back();
  members[place->second] = {
      .kind = Node::Kind::kScalar, .line = line, .name = std::move(name), .text = std::move(value)};
  return {};
}

}  // namespace hotconf
