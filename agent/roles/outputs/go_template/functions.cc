#include "agent/roles/outputs/go_template/functions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agent/roles/outputs/go_template/fault.h"
#include "agent/roles/outputs/go_template/print.h"
#include "base/document/scalars.h"

namespace hotconf::go_template {
namespace {

Value MemberKey(const Call& call) {
  if (const std::optional<Value> key = call.run().Key()) return *key;
  Fail("has a value only in a template that is rendered with `each`");
}

constexpr Function kOwnFunctions[] = {
    {"include", 2, 2,
     [](const Call& call) { return call.include()(call.String(call[0]), call[1]); }},
    {"key", 0, 0, MemberKey},
    {"mark", 0, 0, [](const Call& call) { return call.run().Mark(); }},
};

}  // namespace

Value Call::String(const Value& value) const {
  if (value.is_nil() || value.has_members()) Needs("a string", value);
  run_.budget().Read(value.text.size());
  if (value.is_string()) return value;
  Buffer text(run_.budget());
  Print(std::span(&value, 1), run_, text);
  Value string = run_.MakeString(std::move(text));
  string.confidential = value.confidential;
  return string;
}

int64_t Call::Integer(size_t i) const {
  constexpr double kExact = 1ULL << 53;
  const Value& value = arguments_[i];
  if (value.is_int()) return value.integer;
  if (value.kind == Value::Kind::kFloat && std::abs(value.real) <= kExact &&
      value.real == std::trunc(value.real)) {
    return static_cast<int64_t>(value.real);
  }
  if (value.is_string()) {
    if (const Result<int64_t> parsed = ParseInt64(Text(i)); parsed.ok()) return *parsed;
  }
  Needs("a whole number", value);
}

const Value& Call::List(size_t i) const {
  if (!arguments_[i].is_list()) Needs("a list", arguments_[i]);
  return arguments_[i];
}

const Value& Call::Map(size_t i) const {
  if (!arguments_[i].is_map()) Needs("a mapping", arguments_[i]);
  return arguments_[i];
}

void Call::Needs(std::string_view wanted, const Value& given) const {
  Mismatch(run_, given, name_, wanted);
}

const Function* FindFunction(std::string_view name) {
  for (const std::span<const Function> table :
       {GoFunctions(), TextFunctions(), DataFunctions(), EncodingFunctions(), ConfdFunctions(),
        std::span<const Function>(kOwnFunctions)}) {
    const auto found = std::ranges::find(table, name, &Function::name);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

void CheckCount(const Function& function, size_t arguments) {
  if (arguments >= function.least && arguments <= function.most) return;
  const bool few = arguments < function.least;
  const size_t bound = few ? function.least : function.most;
  const std::string_view limit = function.least == function.most ? ""
                                 : few                           ? "at least "
                                                                 : "at most ";
  Fail(
      fmt::format("takes {}{} argument{}, not {}", limit, bound, bound == 1 ? "" : "s", arguments));
}

}  // namespace hotconf::go_template
