#include "base/process/words.h"

#include <fmt/core.h>

namespace hotconf {
namespace {

constexpr std::string_view kWordBlanks = " \t\r\n";

bool IsAmong(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// Takes one word from the start of `rest`.
Result<std::string> TakeWord(std::string_view& rest) {
  std::string word;
  char quote = 0;
  for (; !rest.empty() && (quote != 0 || !IsAmong(rest[0], kWordBlanks)); rest.remove_prefix(1)) {
    const char c = rest[0];
    const bool escapes = c == '\\' && rest.size() > 1 &&
                         (quote == 0 || (quote == '"' && IsAmong(rest[1], "\\\"$`\n")));
    if (escapes) {
      rest.remove_prefix(1);
      if (rest[0] != '\n') word += rest[0];
    } else if (quote == 0 && IsAmong(c, "'\"")) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      word += c;
    }
  }
  if (quote != 0) return Error{"a quote is never closed"};
  return word;
}

}  // namespace

Result<std::vector<std::string>> SplitWords(std::string_view command) {
  std::vector<std::string> words;
  while (!command.empty()) {
    if (IsAmong(command[0], kWordBlanks) || command.starts_with("\\\n")) {
      command.remove_prefix(command[0] == '\\' ? 2 : 1);
      continue;
    }
    const std::string_view bare = command.substr(0, command.find_first_of(kWordBlanks));
    if (bare == "|" || bare == "||" || bare == "&&") {
      return Error{fmt::format("has {}, but no shell runs it; write it as sh -c '...'", bare)};
    }
    Result<std::string> word = TakeWord(command);
    if (!word.ok()) return word.error();
    words.push_back(*std::move(word));
  }
  if (words.empty() || words.front().empty()) return Error{"must name a program"};
  return words;
}

}  // namespace hotconf
