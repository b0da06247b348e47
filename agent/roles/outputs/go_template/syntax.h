// A parsed template.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/outputs/go_template/value.h"

namespace hotconf::go_template {

struct Function;
struct Operand;

struct Variable {
  size_t id = 0;  // Equal for equal names, and 0 for `$`.
  std::string_view name;
};

// The first operand is what is called, and the others are its arguments.
using Command = std::vector<Operand>;

struct Pipeline {
  std::vector<Variable> variables;  // Those that take its value.
  bool assigns = false;             // With `=`, to variables that exist.
  std::vector<Command> commands;
};

struct Operand {
  enum class Kind { kConstant, kDot, kVariable, kFunction, kPipeline };

  Kind kind = Kind::kConstant;
  int line = 0;
  std::string_view written;
  Value constant;
  Variable variable;
  const Function* function = nullptr;
  const Pipeline* pipeline = nullptr;
  std::vector<std::string_view> fields;  // Looked up in its value, one within another.
};

struct Statement;
using Block = std::vector<Statement>;

struct Branch {
  Pipeline pipeline;
  Block body;
};

struct Statement {
  enum class Kind { kText, kAction, kIf, kWith, kRange, kTemplate, kBreak, kContinue };

  Kind kind = Kind::kText;
  int line = 0;
  std::string_view text;  // Of kTemplate, the name.
  // One for each `if` and `else if`, or `with` and `else with`. An action, a `range` and a
  // `template` with an argument have one.
  std::vector<Branch> branches;
  Block otherwise;
};

// All views and pointers lead into `texts` and `groups`, so it can be moved but not copied.
struct Program {
  Program() = default;
  Program(Program&&) = default;

  std::deque<std::string> texts;
  std::deque<Pipeline> groups;  // Those in parentheses.
  std::map<std::string_view, Block> templates;
  std::string_view name;  // The one of `templates` to start with.
};

}  // namespace hotconf::go_template
