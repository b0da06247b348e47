#include "agent/roles/outputs/go_template/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/roles/outputs/go_template/fault.h"
#include "agent/roles/outputs/go_template/functions.h"
#include "agent/roles/outputs/go_template/lexer.h"
#include "agent/roles/outputs/go_template/literals.h"
#include "base/core/text.h"

namespace hotconf::go_template {
namespace {

bool HoldsOnlySpace(const Block& block) {
  return std::ranges::all_of(block, [](const Statement& statement) {
    return statement.kind == Statement::Kind::kText && Trim(statement.text).empty();
  });
}

// The variables that may be named at a point of one template.
class Scope {
 public:
  Scope() { Add(0); }

  size_t size() const { return order_.size(); }
  bool Has(size_t id) const { return counts_.contains(id); }
  void Add(size_t id) {
    order_.push_back(id);
    ++counts_[id];
  }
  void ShrinkTo(size_t size) {
    for (; order_.size() > size; order_.pop_back()) {
      if (--counts_[order_.back()] == 0) counts_.erase(order_.back());
    }
  }

  int loops = 0;  // The bodies of `range` that it is in.

 private:
  std::vector<size_t> order_;
  std::map<size_t, int> counts_;
};

class Parser {
 public:
  Parser(std::string_view name, std::string_view source, const Limits& limits)
      : limits_(limits), tokens_(Lex(Keep(std::string(source)))) {
    program_.name = Keep(std::string(name));
  }

  Program All() && {
    Block main = Statements();
    if (!At(Kind::kEnd)) Unexpected(Peek(1));
    Define(program_.name, std::move(main), 1);
    return std::move(program_);
  }

 private:
  using Kind = Token::Kind;

  std::string_view Keep(std::string text) { return program_.texts.emplace_back(std::move(text)); }

  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& Next() {
    ++next_;
    return tokens_[std::min(next_, tokens_.size()) - 1];
  }
  bool At(Kind kind) const { return Peek().kind == kind; }
  bool Accept(Kind kind) {
    if (!At(kind)) return false;
    ++next_;
    return true;
  }
  bool AtKeyword(std::string_view word) const { return At(Kind::kOpen) && Peek(1).text == word; }
  bool AcceptKeyword(std::string_view word) {
    if (!AtKeyword(word)) return false;
    next_ += 2;
    return true;
  }
  void Expect(Kind kind) {
    if (!Accept(kind)) Unexpected(Peek());
  }
  [[noreturn]] static void Unexpected(const Token& token) {
    FailAt(token.line, "unexpected " + Quote(token.text));
  }

  void Descend() {
    if (++depth_ <= limits_.depth) return;
    FailAt(Peek().line, OverLimit("nested more deeply", "depth", limits_.depth).message,
           ErrorCode::kLimit);
  }

  // Up to `else`, `end` or the end of the text.
  Block Statements() {
    Block block;
    while (!At(Kind::kEnd) && !AtKeyword("end") && !AtKeyword("else")) {
      const Token& first = Peek();
      if (Accept(Kind::kText)) {
        block.push_back({.line = first.line, .text = first.text});
      } else if (depth_ == 0 && AcceptKeyword("define")) {
        const std::string_view name = Name();
        Expect(Kind::kClose);
        Definition(name, first.line, "define");
      } else {
        block.push_back(Action(first.line));
      }
    }
    return block;
  }

  Block Nested() {
    Descend();
    Block block = Statements();
    --depth_;
    return block;
  }

  void End(int line, std::string_view keyword) {
    if (At(Kind::kEnd)) FailAt(line, fmt::format("{{{{{}}}}} has no {{{{end}}}}", keyword));
    if (!AcceptKeyword("end")) Unexpected(Peek(1));
    Expect(Kind::kClose);
  }

  Statement Action(int line) {
    if (AcceptKeyword("if")) return Control({Statement::Kind::kIf, line}, "if");
    if (AcceptKeyword("with")) return Control({Statement::Kind::kWith, line}, "with");
    if (AcceptKeyword("range")) return Control({Statement::Kind::kRange, line}, "range");
    if (AcceptKeyword("break")) return Jump({Statement::Kind::kBreak, line});
    if (AcceptKeyword("continue")) return Jump({Statement::Kind::kContinue, line});
    if (AcceptKeyword("template")) return Call(line, false);
    if (AcceptKeyword("block")) return Call(line, true);
    if (AtKeyword("define")) FailAt(line, "{{define}} cannot be inside another action");
    Expect(Kind::kOpen);
    Statement action{Statement::Kind::kAction, line};
    action.branches.push_back({ParsePipeline(Kind::kClose)});
    return action;
  }

  Statement Control(Statement statement, std::string_view keyword) {
    const bool loop = statement.kind == Statement::Kind::kRange;
    const size_t outside = scope_.size();
    while (true) {
      Branch& branch = statement.branches.emplace_back(Branch{ParsePipeline(Kind::kClose, loop)});
      scope_.loops += loop ? 1 : 0;
      branch.body = Nested();
      scope_.loops -= loop ? 1 : 0;
      if (!AcceptKeyword("else")) break;
      if (loop || Peek().text != keyword) {
        Expect(Kind::kClose);
        statement.otherwise = Nested();
        break;
      }
      Next();
    }
    End(statement.line, keyword);
    scope_.ShrinkTo(outside);
    return statement;
  }

  Statement Jump(Statement statement) {
    Expect(Kind::kClose);
    if (scope_.loops == 0) FailAt(statement.line, "{{break}} and {{continue}} need a {{range}}");
    return statement;
  }

  Statement Call(int line, bool defines) {
    Statement call{Statement::Kind::kTemplate, line, Name()};
    if (defines || !Accept(Kind::kClose)) call.branches.push_back({ParsePipeline(Kind::kClose)});
    if (defines) Definition(call.text, line, "block");
    return call;
  }

  std::string_view Name() {
    if (!At(Kind::kString)) FailAt(Peek().line, "a template's name must be in double quotes");
    return Constant(Next()).text;
  }

  void Definition(std::string_view name, int line, std::string_view keyword) {
    Scope outside = std::exchange(scope_, {});
    Block body = Nested();
    End(line, keyword);
    scope_ = std::move(outside);
    Define(name, std::move(body), line);
  }

  // A definition of nothing but white space yields to another.
  void Define(std::string_view name, Block body, int line) {
    Block& known = program_.templates[name];
    if (HoldsOnlySpace(known)) {
      known = std::move(body);
    } else if (!HoldsOnlySpace(body)) {
      FailAt(line, fmt::format("the template {} is defined twice", Quote(name)));
    }
  }

  Variable Named(const Token& token) {
    return {ids_.emplace(token.text, ids_.size()).first->second, token.text};
  }

  void Declarations(Pipeline& pipeline, bool loop) {
    const auto declare = [&] {
      if (!At(Kind::kVariable)) Unexpected(Peek());
      scope_.Add(pipeline.variables.emplace_back(Named(Next())).id);
    };
    const Kind second = Peek(1).kind;
    const bool pair = loop && second == Kind::kComma;
    if (!At(Kind::kVariable) || (!pair && second != Kind::kDeclare && second != Kind::kAssign)) {
      return;
    }
    declare();
    if (Accept(Kind::kComma)) declare();
    pipeline.assigns = Accept(Kind::kAssign);
    if (!pipeline.assigns) Expect(Kind::kDeclare);
  }

  Pipeline ParsePipeline(Kind end, bool loop = false) {
    Pipeline pipeline;
    Declarations(pipeline, loop);
    if (At(end)) FailAt(Peek().line, "a value is missing before " + Quote(Peek().text));
    do {
      const Operand& head = pipeline.commands.emplace_back(ParseCommand()).front();
      const bool inert = head.kind == Operand::Kind::kConstant || head.written == ".";
      if (inert && pipeline.commands.size() > 1) FailAt(head.line, "a function must follow |");
    } while (Accept(Kind::kPipe) && !At(end));
    if (end == Kind::kRightParen && At(Kind::kClose)) FailAt(Peek().line, "( has no )");
    Expect(end);
    return pipeline;
  }

  Command ParseCommand() {
    Command command;
    do {
      command.push_back(ParseOperand());
    } while (Peek().spaced && !At(Kind::kPipe) && !At(Kind::kRightParen));
    return command;
  }

  Operand ParseOperand() {
    const Token& first = Next();
    Operand operand = Term(first);
    const bool has_fields = operand.kind != Operand::Kind::kConstant && first.kind != Kind::kDot;
    while (has_fields && At(Kind::kField) && !Peek().spaced) {
      operand.fields.push_back(Next().text.substr(1));
    }
    operand.line = first.line;
    operand.written = {first.text.begin(), tokens_[next_ - 1].text.end()};
    return operand;
  }

  Operand Term(const Token& token) {
    switch (token.kind) {
      case Kind::kDot:
        return {Operand::Kind::kDot};
      case Kind::kField:
        return {.kind = Operand::Kind::kDot, .fields = {token.text.substr(1)}};
      case Kind::kVariable:
        return Use(token);
      case Kind::kLeftParen:
        return Group();
      case Kind::kWord:
        return Word(token);
      case Kind::kNumber:
      case Kind::kCharacter:
      case Kind::kString:
        return {.constant = Constant(token)};
      default:
        Unexpected(token);
    }
  }

  Operand Use(const Token& token) {
    const Variable variable = Named(token);
    if (!scope_.Has(variable.id)) FailAt(token.line, Quote(token.text) + " is not declared here");
    return {.kind = Operand::Kind::kVariable, .variable = variable};
  }

  Operand Group() {
    Descend();
    Pipeline inside = ParsePipeline(Kind::kRightParen);
    --depth_;
    return {.kind = Operand::Kind::kPipeline,
            .pipeline = &program_.groups.emplace_back(std::move(inside))};
  }

  static Operand Word(const Token& token) {
    if (token.text == "nil") return {};
    if (token.text == "true" || token.text == "false") {
      return {.constant = Value::Bool(token.text == "true")};
    }
    const Function* function = FindFunction(token.text);
    if (function == nullptr) {
      FailAt(token.line, fmt::format("{} is not a function; a key is written with a dot before it",
                                     Quote(token.text)));
    }
    return {.kind = Operand::Kind::kFunction, .function = function};
  }

  Value Constant(const Token& token) {
    if (token.kind == Kind::kString) {
      if (auto text = StringLiteral(token.text)) return Value::String(Keep(*std::move(text)));
      FailAt(token.line, "a string has an escape that Go does not know; write \\\\ for \\");
    }
    if (token.kind == Kind::kCharacter) {
      if (const auto code = CharacterLiteral(token.text)) return Value::Int(*code);
      FailAt(token.line, "single quotes hold one character; a string needs double quotes");
    }
    if (const auto integer = IntegerLiteral(token.text)) return Value::Int(*integer);
    if (const auto real = FloatLiteral(token.text)) return Value::Float(*real);
    FailAt(token.line, Quote(token.text) + " is not an integer or a float of 64 bits");
  }

  const Limits& limits_;
  Program program_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  size_t depth_ = 0;
  Scope scope_;
  std::map<std::string_view, size_t> ids_ = {{"$", 0}};
};

}  // namespace

Program ParseProgram(std::string_view name, std::string_view source, const Limits& limits) {
  return Parser(name, source, limits).All();
}

}  // namespace hotconf::go_template
