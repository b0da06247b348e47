#include "agent/roles/outputs/go_template/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "agent/roles/outputs/go_template/fault.h"
#include "agent/roles/outputs/go_template/runes.h"
#include "base/core/text.h"

namespace hotconf::go_template {
namespace {

constexpr size_t kMaxTokens = 250'000;
constexpr std::string_view kBlanks = " \t\r\n";

class Lexer {
 public:
  explicit Lexer(std::string_view source) : rest_(source) {}

  std::vector<Token> All() && {
    while (Text()) Action();
    Emit(Kind::kEnd, 0);
    return std::move(tokens_);
  }

 private:
  using Kind = Token::Kind;

  bool Among(size_t at, std::string_view set) const {
    return at < rest_.size() && set.find(rest_[at]) != std::string_view::npos;
  }
  size_t Past(size_t at, std::string_view set) const {
    return std::min(rest_.find_first_not_of(set, at), rest_.size());
  }
  bool OpensTrimming(size_t open) const { return Among(open + 2, "-") && Among(open + 3, kBlanks); }

  void Skip(size_t size) {
    line_ += static_cast<int>(std::ranges::count(rest_.substr(0, size), '\n'));
    rest_.remove_prefix(size);
  }

  void Emit(Kind kind, size_t size) {
    if (tokens_.size() >= kMaxTokens) {
      FailAt(line_, fmt::format("has more words than the limit of {}", kMaxTokens),
             ErrorCode::kLimit);
    }
    tokens_.push_back({kind, rest_.substr(0, size), line_, std::exchange(spaced_, false)});
    Skip(size);
  }

  // Returns whether an action follows.
  bool Text() {
    const size_t open = std::min(rest_.find("{{"), rest_.size());
    const size_t kept =
        OpensTrimming(open) ? rest_.substr(0, open).find_last_not_of(kBlanks) + 1 : open;
    if (kept > 0) Emit(Kind::kText, kept);
    Skip(open - kept);
    return !rest_.empty();
  }

  // Passes `}}`, or ` -}}` and the space after it, if that is next.
  bool SkipClose() {
    const bool trims = Among(0, kBlanks) && rest_.substr(1).starts_with("-}}");
    if (!trims && !rest_.starts_with("}}")) return false;
    Skip(trims ? Past(4, kBlanks) : 2);
    return true;
  }

  void Action() {
    const int opened = line_;
    const size_t size = OpensTrimming(0) ? 4 : 2;
    if (rest_.substr(size).starts_with("/*")) return Comment(size + 2);
    Emit(Kind::kOpen, size);
    while (!SkipClose()) {
      if (rest_.empty() || rest_.starts_with("{{")) FailAt(opened, "{{ has no }}");
      if (Among(0, kBlanks)) {
        Skip(1);
        spaced_ = true;
      } else {
        Inside();
      }
    }
    tokens_.push_back({Kind::kClose, "}}", tokens_.back().line});
    spaced_ = false;
  }

  void Comment(size_t start) {
    const size_t end = rest_.find("*/", start);
    if (end == std::string_view::npos) FailAt(line_, "a comment has no */");
    Skip(end + 2);
    if (!SkipClose()) FailAt(line_, "a comment must end with */}} or */ -}}");
  }

  static std::optional<Kind> Punctuation(char c) {
    if (c == '=') return Kind::kAssign;
    if (c == ',') return Kind::kComma;
    if (c == '|') return Kind::kPipe;
    if (c == '(') return Kind::kLeftParen;
    if (c == ')') return Kind::kRightParen;
    return std::nullopt;
  }

  void Inside() {
    const char first = rest_[0];
    if (const std::optional<Kind> kind = Punctuation(first)) return Emit(*kind, 1);
    if (rest_.starts_with(":=")) return Emit(Kind::kDeclare, 2);
    if (Among(0, "\"'`")) return Quoted();
    if (Among(0, "+-") || Among(first == '.' ? 1 : 0, "0123456789")) return Number();
    if (first == '$') return Name(Kind::kVariable, 1);
    if (first == '.') return Name(PastName(1) > 1 ? Kind::kField : Kind::kDot, 1);
    Name(Kind::kWord, 0);
  }

  size_t PastName(size_t at) const {
    for (std::string_view rest = rest_.substr(at); !rest.empty();) {
      const Rune rune = TakeRune(rest);
      if (!IsNamePart(rune.code)) break;
      at += rune.bytes.size();
    }
    return at;
  }

  void Name(Kind kind, size_t start) {
    const size_t end = PastName(start);
    std::string_view after = rest_.substr(end);
    const bool ended = after.empty() || Among(end, " \t\r\n.,|:()") || after.starts_with("}}");
    if (end > 0 && ended) return Emit(kind, end);
    const bool hyphen = kind == Kind::kField && after.starts_with('-');
    FailAt(line_, fmt::format("unexpected {} in an action{}", Quote(TakeRune(after).bytes),
                              hyphen ? "; reach such a name with index . \"a-b\"" : ""));
  }

  // All that may be part of a number. The parser judges it.
  void Number() {
    size_t end = 1;
    while (true) {
      end = PastName(end);
      if (!Among(end, ".") && !(Among(end, "+-") && Among(end - 1, "eEpP"))) break;
      ++end;
    }
    Emit(Kind::kNumber, end);
  }

  void Quoted() {
    const char quote = rest_[0];
    const bool raw = quote == '`';
    for (size_t at = 1; at < rest_.size() && (raw || rest_[at] != '\n'); ++at) {
      if (rest_[at] == quote) return Emit(quote == '\'' ? Kind::kCharacter : Kind::kString, at + 1);
      if (!raw && rest_[at] == '\\') ++at;
    }
    FailAt(line_, fmt::format("{0} has no closing {0}", quote));
  }

  std::string_view rest_;
  int line_ = 1;
  bool spaced_ = false;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> Lex(std::string_view source) { return Lexer(source).All(); }

}  // namespace hotconf::go_template
