#include "base/formats/readers.h"

#include <algorithm>

namespace hotconf {

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view Skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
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
