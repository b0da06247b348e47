#include "agent/roles/outputs/go_template/evaluator.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/roles/outputs/go_template/fault.h"
#include "agent/roles/outputs/go_template/functions.h"
#include "agent/roles/outputs/go_template/print.h"
#include "base/core/text.h"

namespace hotconf::go_template {
namespace {

class Evaluator {
 public:
  Evaluator(const Program& program, Run& run)
      : program_(program), run_(run), budget_(run.budget()) {}

  Filled All(const Value& dot) && {
    Output output{Buffer(budget_)};
    try {
      Invoke(Value::String(program_.name), dot, output);
    } catch (Fault& fault) {
      Locate(fault.error);
      throw;
    }
    return {std::move(output.text).Take(), std::move(output.confidential)};
  }

 private:
  enum class Flow { kOn, kBreak, kContinue };
  struct Output {
    Buffer text;
    std::vector<Filled::Span> confidential;
  };
  struct Binding {
    size_t id = 0;
    Value value;
  };

  void Locate(Error& error) const {
    constexpr size_t kMaxShown = 100;
    error.line = line_;
    // Where the tree gives no key, or none that may be shown, the template's own words stand in.
    if (error.key.empty() && error.code != ErrorCode::kLimit) {
      error.key = Printable(Utf8Prefix(written_, kMaxShown));
    }
  }

  void At(const Operand& operand) {
    line_ = operand.line;
    written_ = operand.written;
  }

  void Invoke(const Value& name, const Value& dot, Output& output) {
    budget_.Read(name.text.size());
    const auto found = program_.templates.find(name.text);
    if (found == program_.templates.end()) {
      Fail(name.confidential ? "names no template" : "no template is named " + Quote(name.text));
    }
    const size_t outside = std::exchange(frame_, bindings_.size());
    Bind(0, dot);
    Walk(found->second, dot, output);
    bindings_.resize(std::exchange(frame_, outside));
  }

  Flow Walk(const Block& block, const Value& dot, Output& output) {
    const Budget::Level level(budget_);
    for (const Statement& statement : block) {
      line_ = statement.line;
      written_ = "";
      budget_.Step();
      if (const Flow flow = Do(statement, dot, output); flow != Flow::kOn) return flow;
    }
    return Flow::kOn;
  }

  Flow Do(const Statement& statement, const Value& dot, Output& output) {
    using Kind = Statement::Kind;
    switch (statement.kind) {
      case Kind::kText:
        output.text.Add(statement.text);
        break;
      case Kind::kAction:
        Act(statement.branches[0].pipeline, dot, output);
        break;
      case Kind::kTemplate:
        Invoke(Value::String(statement.text),
               statement.branches.empty() ? Value() : Pipe(statement.branches[0].pipeline, dot),
               output);
        break;
      case Kind::kIf:
      case Kind::kWith:
      case Kind::kRange: {
        const size_t outside = bindings_.size();
        const Flow flow = statement.kind == Kind::kRange ? Range(statement, dot, output)
                                                         : Choose(statement, dot, output);
        bindings_.resize(outside);
        return flow;
      }
      case Kind::kBreak:
        return Flow::kBreak;
      case Kind::kContinue:
        return Flow::kContinue;
    }
    return Flow::kOn;
  }

  void Act(const Pipeline& pipeline, const Value& dot, Output& output) {
    const Value value = Pipe(pipeline, dot);
    if (!pipeline.variables.empty()) return;
    const size_t offset = output.text.text().size();
    const size_t confidences = run_.confidences();
    PrintAction(value, run_, output.text);
    const size_t size = output.text.text().size() - offset;
    if (size > 0 && (value.confidential || run_.confidences() != confidences)) {
      budget_.Step(2);
      output.confidential.push_back({offset, size});
    }
  }

  Flow Choose(const Statement& statement, const Value& dot, Output& output) {
    for (const Branch& branch : statement.branches) {
      const Value value = Pipe(branch.pipeline, dot);
      if (!value.truth()) continue;
      return Walk(branch.body, statement.kind == Statement::Kind::kWith ? value : dot, output);
    }
    return Walk(statement.otherwise, dot, output);
  }

  Flow Range(const Statement& statement, const Value& dot, Output& output) {
    const Branch& loop = statement.branches[0];
    const Value over = Pipe(loop.pipeline, dot);
    if (!over.has_members() && !over.is_int() && !over.is_nil()) {
      Mismatch(run_, over, "range", "a list, a mapping or an integer");
    }
    if (over.is_int() && loop.pipeline.variables.size() > 1) {
      Fail("a range over an integer sets only one variable");
    }
    const int64_t count = over.is_int() ? over.integer : static_cast<int64_t>(over.size);
    if (count <= 0) {
      // As in Go, `break` here ends no loop but this one.
      const Flow flow = Walk(statement.otherwise, dot, output);
      return flow == Flow::kBreak ? Flow::kOn : flow;
    }
    const size_t inside = bindings_.size();
    for (int64_t i = 0; i < count; ++i) {
      line_ = statement.line;
      const auto [index, item] = Turn(over, i);
      Rebind(loop.pipeline, index, item);
      if (Walk(loop.body, item, output) == Flow::kBreak) break;
      bindings_.resize(inside);
    }
    return Flow::kOn;
  }

  std::pair<Value, Value> Turn(const Value& over, int64_t i) {
    budget_.Step();
    Value number = Value::Int(i);
    if (over.is_int()) {
      number.is_byte = over.is_byte;
      number.confidential = over.confidential;
      return {number, number};
    }
    const Member& member = run_.Members(over)[i];
    return {over.is_map() ? run_.TakeName(over, member) : number, run_.Take(over, member)};
  }

  void Rebind(const Pipeline& pipeline, const Value& index, const Value& item) {
    const size_t count = pipeline.variables.size();
    for (size_t i = 0; i < count; ++i) {
      Value& bound = pipeline.assigns ? Bound(pipeline.variables[i])
                                      : bindings_[bindings_.size() - count + i].value;
      bound = i + 1 == count ? item : index;
    }
  }

  void Bind(size_t id, const Value& value) {
    if (bindings_.size() == bindings_.capacity())
      budget_.Make(bindings_.size(), sizeof(Binding) * 2);
    bindings_.push_back({id, value});
  }

  Value& Bound(const Variable& variable) {
    for (size_t i = bindings_.size(); i > frame_; --i) {
      if (bindings_[i - 1].id != variable.id) continue;
      budget_.Make(bindings_.size() - i);
      return bindings_[i - 1].value;
    }
    Fail(Quote(variable.name) + " is not declared here");
  }

  Value Pipe(const Pipeline& pipeline, const Value& dot) {
    Value value;
    const Value* piped = nullptr;
    for (const Command& command : pipeline.commands) {
      const Operand& head = command.front();
      if (head.kind == Operand::Kind::kConstant && head.constant.is_nil()) {
        At(head);
        Fail("is only for comparing, or for another function's argument");
      }
      value = Give(head, std::span(command).subspan(1), piped, dot);
      piped = &value;
    }
    for (const Variable& variable : pipeline.variables) {
      if (pipeline.assigns) {
        Bound(variable) = value;
      } else {
        Bind(variable.id, value);
      }
    }
    return value;
  }

  // The value of `head`, given `arguments` and then `piped`, if that is not null.
  Value Give(const Operand& head, std::span<const Operand> arguments, const Value* piped,
             const Value& dot) {
    At(head);
    budget_.Step();
    if (head.kind == Operand::Kind::kFunction && head.fields.empty()) {
      return Apply(head, arguments, piped, dot);
    }
    if (!arguments.empty() || piped != nullptr) Fail("is no function, so it takes no arguments");
    Value value = Receiver(head, dot);
    At(head);
    for (const std::string_view field : head.fields) {
      if (!value.is_map()) Mismatch(run_, value, "." + std::string(field), "a mapping");
      value = run_.Find(value, Value::String(field));
      RefuseMissing(run_, value);
    }
    return value;
  }

  Value Receiver(const Operand& operand, const Value& dot) {
    switch (operand.kind) {
      case Operand::Kind::kConstant:
        return operand.constant;
      case Operand::Kind::kDot:
        return dot;
      case Operand::Kind::kVariable:
        return Bound(operand.variable);
      case Operand::Kind::kFunction:
        return Apply(operand, {}, nullptr, dot);
      case Operand::Kind::kPipeline:
        break;
    }
    const Budget::Level level(budget_);
    return Pipe(*operand.pipeline, dot);
  }

  Value Apply(const Operand& head, std::span<const Operand> arguments, const Value* piped,
              const Value& dot) {
    const Function& function = *head.function;
    CheckCount(function, arguments.size() + (piped != nullptr ? 1 : 0));
    constexpr size_t kFewArguments = 8;
    budget_.Step(3);
    if (arguments.size() > kFewArguments) budget_.Make(arguments.size(), sizeof(Value));
    std::vector<Value> values;
    values.reserve(arguments.size() + 1);
    for (const Operand& argument : arguments) {
      const Value& value = values.emplace_back(Give(argument, {}, nullptr, dot));
      if (function.stops_at && value.truth() == *function.stops_at) return value;
    }
    if (piped != nullptr) values.push_back(*piped);
    if (function.stops_at) return values.back();
    At(head);

    const size_t confidences = run_.confidences();
    const auto include = [this](const Value& name, const Value& argument) {
      Output included{Buffer(budget_)};
      Invoke(name, argument, included);
      return run_.MakeString(std::move(included.text));
    };
    Value result = function.body(Call(function.name, values, run_, include));
    result.confidential |=
        run_.confidences() != confidences || std::ranges::any_of(values, &Value::confidential);
    At(head);
    return result;
  }

  const Program& program_;
  Run& run_;
  Budget& budget_;
  std::vector<Binding> bindings_;
  size_t frame_ = 0;  // Where the bindings of the template in hand begin.
  int line_ = 0;
  std::string_view written_;
};

}  // namespace

Filled Evaluate(const Program& program, const Value& dot, Run& run) {
  return Evaluator(program, run).All(dot);
}

}  // namespace hotconf::go_template
