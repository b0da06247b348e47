// The functions that a template may call. They throw Fault.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "agent/roles/outputs/go_template/complaints.h"
#include "agent/roles/outputs/go_template/run.h"

namespace hotconf::go_template {

// The arguments of one call, which are as many as the function takes.
class Call {
 public:
  // Fills the template of that name.
  using Include = std::function<Value(const Value& name, const Value& dot)>;

  Call(std::string_view name, std::span<const Value> arguments, Run& run, Include include)
      : name_(name), arguments_(arguments), run_(run), include_(std::move(include)) {}

  std::string_view name() const { return name_; }
  std::span<const Value> arguments() const { return arguments_; }
  const Value& operator[](size_t i) const { return arguments_[i]; }
  size_t size() const { return arguments_.size(); }
  Run& run() const { return run_; }
  const Include& include() const { return include_; }

  // Any scalar as a string, in the user's spelling.
  Value String(const Value& value) const;
  std::string_view Text(size_t i) const { return String(arguments_[i]).text; }
  // A whole number, or text that is one in decimal.
  int64_t Integer(size_t i) const;
  const Value& List(size_t i) const;
  const Value& Map(size_t i) const;
  [[noreturn]] void Needs(std::string_view wanted, const Value& given) const;

 private:
  std::string_view name_;
  std::span<const Value> arguments_;
  Run& run_;
  Include include_;
};

struct Function {
  static constexpr size_t kMany = SIZE_MAX;

  std::string_view name;
  size_t least = 0;  // Arguments.
  size_t most = 0;
  // The evaluator makes its result confidential if anything that it was given or took is.
  Value (*body)(const Call& call) = nullptr;
  // In place of `body`: its value is the first argument with this truth, or else the last, and no
  // later one is evaluated.
  std::optional<bool> stops_at;
};

// Null if there is none.
const Function* FindFunction(std::string_view name);
void CheckCount(const Function& function, size_t arguments);

// One table for each file of functions.
std::span<const Function> GoFunctions();
std::span<const Function> TextFunctions();
std::span<const Function> DataFunctions();
std::span<const Function> EncodingFunctions();
std::span<const Function> ConfdFunctions();

}  // namespace hotconf::go_template
