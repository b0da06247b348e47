#include "agent/roles/outputs/go_template/print.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <utility>

#include "agent/roles/outputs/go_template/complaints.h"
#include "agent/roles/outputs/go_template/runes.h"
#include "agent/roles/outputs/go_template/verbs.h"

namespace hotconf::go_template {
namespace {

std::string_view GoType(const Value& value) {
  constexpr std::array<std::string_view, 7> kTypes = {
      "<nil>", "bool", "int", "float64", "string", "[]interface {}", "map[string]interface {}"};
  return value.is_byte ? "uint8" : kTypes.at(static_cast<size_t>(value.kind));
}

class Printer {
 public:
  Printer(Run& run, Buffer& out) : run_(run), out_(out) {}

  void Argument(const Value& value, const Verb& verb = {}) {
    run_.budget().Step();
    RefuseMissing(run_, value);
    if (verb.letter == 'T' || (value.is_nil() && verb.letter == 'v')) {
      Verb text = verb;
      text.letter = 's';
      text.go_syntax = false;
      if (value.is_nil()) text.precision.reset();
      WriteScalar(Value::String(GoType(value)), text, run_.budget(), out_);
    } else if (value.has_members() && verb.letter != 'p' && verb.letter != 'w') {
      Container(value, verb);
    } else if (!WriteScalar(value, verb, run_.budget(), out_)) {
      out_.Add("%!" + Encode(verb.letter) + "(");
      Typed(value, verb);
      out_.Add(")");
    }
  }

  // As int=1.
  void Typed(const Value& value, Verb verb = {}) {
    out_.Add(GoType(value));
    if (value.is_nil()) return;
    out_.Add("=");
    verb.letter = 'v';
    Argument(value, verb);
  }

 private:
  void Container(const Value& container, const Verb& verb) {
    const Budget::Level level(run_.budget());
    const bool source = verb.go_syntax;
    out_.Add(source ? std::string(GoType(container)) + "{" : container.is_map() ? "map[" : "[");
    std::string_view separator;
    for (const Member& member : run_.Members(container)) {
      out_.Add(std::exchange(separator, source ? ", " : " "));
      if (container.is_map()) {
        Argument(Value::String(member.name), verb);
        out_.Add(":");
      }
      const Value value = run_.Take(container, member);
      if (value.is_nil() && !value.missing) {
        out_.Add(source ? "interface {}(nil)" : "<nil>");
      } else {
        Argument(value, verb);
      }
    }
    out_.Add(source ? "}" : "]");
  }

  Run& run_;
  Buffer& out_;
};

// Walks the format of printf.
class Formatter {
 public:
  Formatter(std::string_view format, std::span<const Value> values, Run& run, Buffer& out)
      : rest_(format), values_(values), printer_(run, out), out_(out) {}

  void All() && {
    while (!rest_.empty()) {
      const size_t percent = std::min(rest_.find('%'), rest_.size());
      out_.Add(rest_.substr(0, percent));
      rest_.remove_prefix(percent);
      if (Accept('%')) Directive();
    }
    if (reordered_ || next_ >= values_.size()) return;
    std::string_view before = "%!(EXTRA ";
    for (const Value& value : values_.subspan(next_)) {
      out_.Add(std::exchange(before, ", "));
      printer_.Typed(value);
    }
    out_.Add(")");
  }

 private:
  static constexpr int64_t kMaxNumber = 1'000'000;

  bool Accept(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // One that is far too large takes all of `text` with it.
  static std::optional<size_t> TakeNumber(std::string_view& text) {
    std::optional<size_t> number;
    for (; !text.empty() && text[0] >= '0' && text[0] <= '9'; text.remove_prefix(1)) {
      if (number > kMaxNumber) {
        text = "";
        return std::nullopt;
      }
      number = number.value_or(0) * 10 + (text[0] - '0');
    }
    return number;
  }

  // Reads [N], and returns whether it was there.
  bool Reorder() {
    if (!Accept('[')) return false;
    reordered_ = true;
    const size_t close = rest_.size() < 2 || unclosed_ ? std::string_view::npos : rest_.find(']');
    unclosed_ = close == std::string_view::npos;
    std::optional<size_t> number;
    if (!unclosed_) {
      std::string_view digits = rest_.substr(0, close);
      number = TakeNumber(digits);
      if (!digits.empty()) number.reset();
      rest_.remove_prefix(close + 1);
    }
    if (number && *number >= 1 && *number <= values_.size()) {
      next_ = *number - 1;
    } else {
      bad_index_ = true;
    }
    return number.has_value();
  }

  // The argument that `*` stands for.
  std::optional<int64_t> Star() {
    if (next_ >= values_.size()) return std::nullopt;
    const Value& value = values_[next_++];
    const bool fits = value.is_int() && value.integer >= -kMaxNumber && value.integer <= kMaxNumber;
    return fits ? std::optional(value.integer) : std::nullopt;
  }

  void Flags(Verb& verb) {
    const std::string_view flags = rest_.substr(0, rest_.find_first_not_of("#0+- "));
    const auto has = [&](char flag) { return flags.find(flag) != std::string_view::npos; };
    verb = {.sharp = has('#'),
            .zero = has('0'),
            .plus = has('+'),
            .minus = has('-'),
            .space = has(' ')};
    rest_.remove_prefix(flags.size());
  }

  // This and the next return whether what they read ends with [N].
  bool Width(Verb& verb) {
    const bool indexed = Reorder();
    if (!Accept('*')) {
      const std::optional<size_t> width = TakeNumber(rest_);
      bad_index_ |= indexed && width;
      verb.width = width.value_or(0);
      return indexed;
    }
    const std::optional<int64_t> width = Star();
    if (!width) out_.Add("%!(BADWIDTH)");
    verb.width = std::abs(width.value_or(0));
    verb.minus |= width.value_or(0) < 0;
    return false;
  }

  bool Precision(Verb& verb) {
    const bool indexed = Reorder();
    if (!Accept('*')) {
      verb.precision = TakeNumber(rest_).value_or(0);
      return indexed;
    }
    if (const int64_t precision = Star().value_or(-1); precision >= 0) {
      verb.precision = precision;
    } else {
      out_.Add("%!(BADPREC)");
    }
    return false;
  }

  void Directive() {
    Verb verb;
    bad_index_ = false;
    Flags(verb);
    bool indexed = Width(verb);
    if (rest_.size() > 1 && Accept('.')) {
      bad_index_ |= indexed;
      indexed = Precision(verb);
    }
    if (!indexed) Reorder();
    if (rest_.empty()) return out_.Add("%!(NOVERB)");
    verb.letter = TakeRune(rest_).code;
    if (verb.letter == '%') return out_.Add("%");
    if (bad_index_ || next_ >= values_.size()) {
      return out_.Add("%!" + Encode(verb.letter) + (bad_index_ ? "(BADINDEX)" : "(MISSING)"));
    }
    if (verb.letter == 'v' || verb.letter == 'w') {
      verb.go_syntax = std::exchange(verb.sharp, false);
      verb.plus = false;
    }
    printer_.Argument(values_[next_++], verb);
  }

  std::string_view rest_;
  std::span<const Value> values_;
  Printer printer_;
  Buffer& out_;
  size_t next_ = 0;
  bool reordered_ = false;
  bool bad_index_ = false;
  bool unclosed_ = false;  // No `]` is left, so none is looked for again.
};

}  // namespace

void PrintAction(const Value& value, Run& run, Buffer& out) {
  if (value.is_nil() && !value.missing) return out.Add(kNoValue);
  Printer(run, out).Argument(value);
}

void Print(std::span<const Value> values, Run& run, Buffer& out) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (i > 0 && !values[i - 1].is_string() && !values[i].is_string()) out.Add(" ");
    Printer(run, out).Argument(values[i]);
  }
}

void Println(std::span<const Value> values, Run& run, Buffer& out) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (i > 0) out.Add(" ");
    Printer(run, out).Argument(values[i]);
  }
  out.Add("\n");
}

void Printf(std::string_view format, std::span<const Value> values, Run& run, Buffer& out) {
  Formatter(format, values, run, out).All();
}

}  // namespace hotconf::go_template
