#include "base/document/yaml_tokens.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "base/document/encoding.h"

namespace hotconf {
namespace {

// Tells tokens from the insides of scalars and comments, and no more. Of a well-formed text it
// counts no more values than DocumentBuilder will.
class TokenWalk {
 public:
  TokenWalk(std::string_view text, const Limits& limits, Syntax syntax)
      : text_(text), limits_(limits), syntax_(syntax) {}

  Result<void> Run() {
    while (!fault_ && SkipSpace()) {
      Token();
      CheckSize();
    }
    if (fault_) return *fault_;
    return {};
  }

 private:
  char At(size_t offset) const { return offset < text_.size() ? text_[offset] : '\n'; }
  bool IsSpaceAt(size_t offset) const {
    return At(offset) == ' ' || At(offset) == '\t' || At(offset) == '\n';
  }
  size_t Next(std::string_view any_of, size_t from) const {
    return std::min(text_.find_first_of(any_of, from), text_.size());
  }
  size_t Past(std::string_view all_of, size_t from) const {
    return std::min(text_.find_first_not_of(all_of, from), text_.size());
  }
  bool IsMarkerAt(size_t line) const {
    const std::string_view start = text_.substr(line, 3);
    return (start == "---" || start == "...") && IsSpaceAt(line + 3);
  }

  void Refuse(Error error, size_t offset) {
    if (fault_) return;
    error.line = LineOf(text_, offset);
    fault_ = std::move(error);
  }

  // And comments. False at the end of the text.
  bool SkipSpace() {
    bool indenting = at_ == 0 || previous_ == '-' || previous_ == '?';
    while (at_ < text_.size() && (IsSpaceAt(at_) || text_[at_] == '#')) {
      if (text_[at_] == '\t' && indenting && brackets_ == 0) CheckTab();
      indenting = indenting || text_[at_] == '\n';
      at_ = text_[at_] == '#' ? Next("\n", at_) : text_[at_] == '\t' ? Past(" \t", at_) : at_ + 1;
    }
    const size_t last_break = text_.substr(token_, at_ - token_).rfind('\n');
    if (last_break != std::string_view::npos || at_ == text_.size()) {
      if (must_be_key_ && brackets_ == 0) Refuse({kYamlKeyWithoutColon}, *must_be_key_);
      line_start_ = token_ + last_break + 1;
      key_column_.reset();
    }
    token_ = at_;
    return at_ < text_.size();
  }

  // On a blank line it does no harm, unless the text is for another program.
  void CheckTab() {
    if (syntax_ == Syntax::kForeignYaml || At(Past(" \t", at_)) != '\n') Refuse({kYamlTab}, at_);
  }

  void Token() {
    const char c = text_[at_];
    const size_t column = at_ - line_start_;
    const char previous = std::exchange(previous_, c);
    ++tokens_;
    if (c == '%') {
      Directive(column);
    } else if (column == 0 && IsMarkerAt(at_)) {
      at_ += 3;
      inner_column_ = 0;
      previous_ = '.';
    } else if (IsIndicator(previous)) {
      ++at_;
      if (brackets_ > 0) return;
      inner_column_ = (c == ':' ? key_column_.value_or(column) : column) + 1;
      key_column_.reset();
      must_be_key_.reset();
    } else if (c == ',' || c == ']' || c == '}') {
      if (c == ',' && (previous == ',' || previous == '[' || previous == '{')) ++values_;
      if (c != ',' && brackets_ > 0) --brackets_;
      ++at_;
    } else {
      if (!key_column_) key_column_ = column;
      if (brackets_ == 0 && column < inner_column_) must_be_key_ = at_;
      NodeToken(c);
    }
  }

  bool IsIndicator(char previous) const {
    const char c = text_[at_];
    if (c != '-' && c != '?' && c != ':') return false;
    if (IsSpaceAt(at_ + 1)) return true;
    return c == ':' && brackets_ > 0 &&
           std::string_view("\"']}").find(previous) != std::string_view::npos;
  }

  void NodeToken(char c) {
    if (c != '&' && c != '!' && c != '*') ++values_;
    if (c == '[' || c == '{') {
      ++brackets_;
      ++at_;
    } else if (c == '!') {
      SkipTag();
    } else if (c == '&' || c == '*') {
      at_ = Next(" \t\n,[]{}", at_);
    } else if (c == '"' || c == '\'') {
      at_ += QuotedYamlLength(text_.substr(at_));
    } else if (brackets_ == 0 && (c == '|' || c == '>')) {
      SkipBlockScalar();
    } else {
      previous_ = 'a';
      SkipPlainScalar();
    }
  }

  // yaml-cpp drops any line that starts with `%`.
  void Directive(size_t column) {
    const size_t start = at_;
    const std::string_view name = text_.substr(at_, Next(" \t\n", at_) - at_);
    at_ = Next("\n", at_);
    if (column == 0 && (name == "%YAML" || name == "%TAG") && SkipSpace() &&
        (text_[at_] == '%' || text_.substr(at_).starts_with("---"))) {
      return;
    }
    Refuse({"not valid YAML: text that starts with % must be in quotes"}, start);
  }

  void SkipTag() {
    at_ = At(at_ + 1) == '<' ? Next(" \t\n", at_) : Next(" \t\n,[]{}\"#\\|<>^`", at_);
    if (IsSpaceAt(at_) || (At(at_) == ',' && brackets_ > 0)) return;
    Refuse({"not valid YAML: a value that starts with ! must be in quotes"}, at_);
  }

  void SkipBlockScalar() {
    const std::string_view header = text_.substr(at_, Past("|>+-123456789", at_) - at_);
    const size_t digit = header.find_first_of("123456789");
    std::optional<size_t> indentation;
    if (digit != std::string_view::npos) indentation = inner_column_ + (header[digit] - '1');
    for (at_ = Next("\n", at_); at_ < text_.size(); at_ = Next("\n", at_ + 1)) {
      const size_t content = Past(" ", at_ + 1);
      if (At(content) == '\n') continue;
      const size_t column = content - (at_ + 1);
      if (!indentation) indentation = std::max({column, inner_column_, size_t{1}});
      if (column < *indentation) return;
    }
  }

  void SkipPlainScalar() {
    for (++at_; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      if ((c == ':' && IsSpaceAt(at_ + 1)) || (c == '#' && IsSpaceAt(at_ - 1))) return;
      if (brackets_ > 0 && std::string_view(",?[]{}").find(c) != std::string_view::npos) return;
      if (c != '\n' || At(Past(" \t", at_ + 1)) == '\n') continue;
      if (IsMarkerAt(at_ + 1)) return;
      if (brackets_ == 0 && Past(" ", at_ + 1) - (at_ + 1) < inner_column_) return;
    }
  }

  void CheckSize() {
    constexpr size_t kMostTokensOfAValue = 5;  // Its tag, anchor, brackets and comma.
    if (brackets_ > limits_.depth)
      Refuse(OverLimit("nests deeper", "depth", limits_.depth), token_);
    if (std::max(values_, tokens_ / kMostTokensOfAValue) > limits_.nodes) {
      Refuse(OverLimit("has more values", "nodes", limits_.nodes), token_);
    }
  }

  std::string_view text_;
  const Limits& limits_;
  Syntax syntax_;
  std::optional<Error> fault_;
  size_t at_ = 0;
  size_t token_ = 0;  // Where the latest token starts.
  size_t line_start_ = 0;
  std::optional<size_t> key_column_;   // Of what a colon here would make a key.
  std::optional<size_t> must_be_key_;  // Where a node starts too far left to be a value.
  size_t inner_column_ = 0;            // The least at which the last key's or dash's value goes on.
  char previous_ = '\0';               // The first character of the last token.
  size_t brackets_ = 0;
  size_t tokens_ = 0;
  size_t values_ = 0;
};

}  // namespace

Result<void> CheckYamlTokens(std::string_view text, const Limits& limits, Syntax syntax) {
  static const RE2 kControl(R"([\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\x{fffe}\x{ffff}])");
  if (re2::StringPiece found;
      kControl.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, &found, 1)) {
    return Error{.message = R"(not valid YAML: it has a control character; write that in double )"
                            R"(quotes as an escape, such as \e or \x1b)",
                 .line = LineOf(text, found.data() - text.data())};
  }
  return TokenWalk(text, limits, syntax).Run();
}

size_t QuotedYamlLength(std::string_view text) {
  const std::string_view escape = text.front() == '"' ? "\\" : "''";
  size_t at = 1;
  while (at < text.size()) {
    if (text.substr(at).starts_with(escape)) {
      at += 2;
    } else if (text[at++] == text.front()) {
      break;
    }
  }
  return std::min(at, text.size());
}

}  // namespace hotconf
