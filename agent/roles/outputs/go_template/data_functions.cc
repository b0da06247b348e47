// Helm's functions of defaults, mappings, lists and numbers.
#include <algorithm>
#include <unordered_set>

#include "agent/roles/outputs/go_template/fault.h"
#include "agent/roles/outputs/go_template/functions.h"
#include "agent/roles/outputs/go_template/print.h"
#include "base/core/text.h"

namespace hotconf::go_template {
namespace {

Value Default(const Call& call) { return call.size() > 1 && call[1].truth() ? call[1] : call[0]; }

Value Required(const Call& call) {
  constexpr size_t kMaxShown = 500;
  const Value message = call.String(call[0]);
  const Value& value = call[1];
  if (!value.is_nil() && !(value.is_string() && value.text.empty())) return value;
  const std::string_view shown = message.text.substr(0, kMaxShown);
  Fail(message.confidential ? "is required; the message is not shown, since it may quote a secret"
                            : Printable(Utf8Prefix(shown, kMaxShown)),
       call.run().KeyOf(value));
}

Value Lookup(const Call& call) { return call.run().Find(call.Map(0), call.String(call[1])); }

Value Get(const Call& call) {
  const Value found = Lookup(call);
  return found.missing ? Value::String("") : found;
}

// dig NAME... DEFAULT MAPPING
Value Dig(const Call& call) {
  const size_t names = call.size() - 2;
  Value value = call.Map(names + 1);
  for (const Value& name : call.arguments().first(names)) {
    if (value.is_nil()) return call[names];
    if (!value.is_map()) call.Needs("a mapping", value);
    value = call.run().Find(value, call.String(name));
  }
  return value.missing ? call[names] : value;
}

Value Keys(const Call& call) {
  Run& run = call.run();
  std::vector<Member> names;
  for (size_t i = 0; i < call.size(); ++i) {
    for (const Member& member : run.Members(call.Map(i))) {
      run.Append(names, run.TakeName(call[i], member));
    }
  }
  return run.MakeList(std::move(names));
}

Value ListOf(const Call& call) {
  std::vector<Member> items;
  for (const Value& value : call.arguments()) call.run().Append(items, value);
  return call.run().MakeList(std::move(items));
}

Value Dict(const Call& call) {
  std::vector<Member> members;
  for (size_t i = 0; i < call.size(); i += 2) {
    call.run().Append(members, i + 1 < call.size() ? call[i + 1] : Value::String(""), call.Text(i));
  }
  return call.run().MakeMap(std::move(members));
}

Value SortAlpha(const Call& call) {
  Run& run = call.run();
  std::vector<Member> items;
  for (const Member& item : run.Members(call.List(0))) {
    run.Append(items, call.String(run.Take(call[0], item)));
  }
  std::ranges::sort(items, [&](const Member& a, const Member& b) {
    run.budget().Read(std::min(a.value.text.size(), b.value.text.size()) + 4);
    return a.value.text < b.value.text;
  });
  return run.MakeList(std::move(items));
}

// Adds text that is the same for equal values, however they are spelled, and for no others.
void AddIdentity(Value value, Run& run, Buffer& identity) {
  const Budget::Level level(run.budget());
  if (!value.has_members()) {
    if (!value.is_string() && !value.missing) value.text = "";
    return Printf("%T %#[1]v,", std::span(&value, 1), run, identity);
  }
  identity.Add(value.is_map() ? "{" : "[");
  for (const Member& member : run.Members(value)) {
    if (value.is_map()) AddIdentity(Value::String(member.name), run, identity);
    AddIdentity(run.Take(value, member), run, identity);
  }
  identity.Add("]");
}

Value Uniq(const Call& call) {
  Run& run = call.run();
  std::vector<Member> items;
  std::unordered_set<std::string> seen;
  for (const Member& member : run.Members(call.List(0))) {
    const Value item = run.Take(call[0], member);
    Buffer identity(run.budget());
    AddIdentity(item, run, identity);
    if (seen.insert(std::move(identity).Take()).second) run.Append(items, item);
  }
  return run.MakeList(std::move(items));
}

Value Until(const Call& call) {
  const int64_t count = call.Integer(0);
  std::vector<Member> numbers;
  for (int64_t i = 0; i != count; i += count < 0 ? -1 : 1)
    call.run().Append(numbers, Value::Int(i));
  return call.run().MakeList(std::move(numbers));
}

// Each of these returns whether the result does not fit.
bool Plus(int64_t& a, int64_t b) { return __builtin_add_overflow(a, b, &a); }
bool Minus(int64_t& a, int64_t b) { return __builtin_sub_overflow(a, b, &a); }
bool Times(int64_t& a, int64_t b) { return __builtin_mul_overflow(a, b, &a); }
bool Over(int64_t& a, int64_t b) {
  if (b == 0) Fail("divides by zero");
  if (b == -1) return Times(a, b);
  a /= b;
  return false;
}

template <bool (*kOperate)(int64_t&, int64_t)>
Value Arithmetic(const Call& call) {
  int64_t result = call.Integer(0);
  for (size_t i = 1; i < call.size(); ++i) {
    if (kOperate(result, call.Integer(i))) Fail("gives a number that does not fit in 64 bits");
  }
  return Value::Int(result);
}

constexpr Function kDataFunctions[] = {
    {"default", 1, 2, Default},
    {"required", 2, 2, Required},
    {"empty", 1, 1, [](const Call& call) { return Value::Bool(!call[0].truth()); }},
    {"hasKey", 2, 2, [](const Call& call) { return Value::Bool(!Lookup(call).missing); }},
    {"get", 2, 2, Get},
    {"dig", 3, Function::kMany, Dig},
    {"keys", 1, Function::kMany, Keys},
    {"list", 0, Function::kMany, ListOf},
    {"dict", 0, Function::kMany, Dict},
    {"sortAlpha", 1, 1, SortAlpha},
    {"uniq", 1, 1, Uniq},
    {"until", 1, 1, Until},
    {"add", 1, Function::kMany, Arithmetic<Plus>},
    {"sub", 2, 2, Arithmetic<Minus>},
    {"mul", 1, Function::kMany, Arithmetic<Times>},
    {"div", 2, 2, Arithmetic<Over>},
};

}  // namespace

std::span<const Function> DataFunctions() { return kDataFunctions; }

}  // namespace hotconf::go_template
