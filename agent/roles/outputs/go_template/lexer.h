#pragma once

#include <string_view>
#include <vector>

namespace hotconf::go_template {

struct Token {
  enum class Kind {
    kText,
    kOpen,   // {{
    kClose,  // }}
    kWord,   // A keyword, a function, `true`, `false` or `nil`.
    kDot,
    kField,     // .name
    kVariable,  // $name
    kNumber,
    kCharacter,
    kString,
    kDeclare,  // :=
    kAssign,   // =
    kComma,
    kPipe,
    kLeftParen,
    kRightParen,
    kEnd,
  };

  Kind kind = Kind::kEnd;
  std::string_view text;  // As written.
  int line = 0;
  bool spaced = false;  // White space is before it.
};

// The tokens of `source`, ending with kEnd, without comments and trimmed space. Throws Fault.
std::vector<Token> Lex(std::string_view source);

}  // namespace hotconf::go_template
