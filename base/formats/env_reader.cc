// NAME=value lines, with the quotes and backslashes that a POSIX shell and systemd share. Nothing
// is expanded or run.
#include "base/formats/readers.h"

namespace hotconf {
namespace {

constexpr std::string_view kEnvBlanks = " \t";
constexpr std::string_view kEnvNameCharacters =
    "0123456789.-_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

class EnvReader {
 public:
  explicit EnvReader(std::string_view text) : rest_(text) {}

  Result<Node> Read(const Limits& limits) && {
    Assignments variables(limits);
    while (!rest_.empty()) {
      if (SkipRestOfLine()) continue;
      const int line = line_;
      const std::string_view name = TakeName();
      Result<std::string> value =
          name.empty() ? Error{"a line must be NAME=value or a comment"} : TakeValue();
      if (!value.ok()) {
        return Error{.message = "not a valid env file: " + value.error().message, .line = line};
      }
      const Result<void> set = variables.Set(std::string(name), *std::move(value), line);
      if (!set.ok()) return set.error();
    }
    return std::move(variables).Finish();
  }

 private:
  bool AtAny(std::string_view characters) const {
    return !rest_.empty() && characters.find(rest_.front()) != std::string_view::npos;
  }
  bool AtLineEnd() const { return rest_.empty() || rest_.front() == '\n'; }
  char Take() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (c == '\n') ++line_;
    return c;
  }
  bool SkipBlanks() {
    const bool any = AtAny(kEnvBlanks);
    rest_ = Skip(rest_, kEnvBlanks);
    return any;
  }
  // False, after any blanks, if there is more on the line than a comment.
  bool SkipRestOfLine() {
    SkipBlanks();
    if (!AtLineEnd() && !AtAny("#")) return false;
    TakeLine(rest_);
    ++line_;
    return true;
  }

  // With its `=`. Empty if there is none.
  std::string_view TakeName() {
    std::string_view name = TakeWord();
    if (name == "export" && !AtAny("=")) name = TakeWord();
    if (!AtAny("=")) return "";
    Take();
    return name;
  }
  std::string_view TakeWord() {
    const std::string_view word = rest_.substr(0, rest_.find_first_not_of(kEnvNameCharacters));
    rest_.remove_prefix(word.size());
    SkipBlanks();
    return word;
  }

  Result<std::string> TakeValue() {
    if (SkipBlanks() && SkipRestOfLine()) return "";
    if (!AtAny("'\"")) return TakeBare();
    std::string value;
    while (!AtLineEnd() && !AtAny(kEnvBlanks)) {
      if (!AtAny("'\"")) {
        TakeUnquoted(value);
      } else if (!TakeQuoted(value)) {
        return Error{"a quote is never closed"};
      }
    }
    if (!SkipRestOfLine()) return Error{"text follows the closing quote; quote the whole value"};
    return value;
  }

  // The rest of the line up to a comment, as it is but for backslashes.
  std::string TakeBare() {
    std::string value;
    while (!AtLineEnd()) {
      const std::string_view before = rest_;
      if (SkipBlanks() && SkipRestOfLine()) break;
      value += before.substr(0, before.size() - rest_.size());
      TakeUnquoted(value);
    }
    return value;
  }

  void TakeUnquoted(std::string& value) {
    if (const char c = Take(); c != '\\') {
      value += c;
    } else if (!rest_.empty()) {
      if (const char escaped = Take(); escaped != '\n') value += escaped;
    }
  }

  bool TakeQuoted(std::string& value) {
    const char quote = Take();
    while (!rest_.empty()) {
      const char c = Take();
      if (c == quote) return true;
      if (quote != '"' || c != '\\' || !AtAny("\\\"$`\n")) {
        value += c;
      } else if (const char escaped = Take(); escaped != '\n') {
        value += escaped;
      }
    }
    return false;
  }

  std::string_view rest_;
  int line_ = 1;
};

}  // namespace

Result<Node> ReadEnv(std::string_view text, const Limits& limits) {
  return EnvReader(text).Read(limits);
}

}  // namespace hotconf
