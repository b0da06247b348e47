// Helm's functions of strings.
#include <cstring>
#include <utility>

#include "agent/roles/outputs/go_template/fault.h"
#include "agent/roles/outputs/go_template/functions.h"
#include "agent/roles/outputs/go_template/print.h"
#include "agent/roles/outputs/go_template/runes.h"
#include "base/core/text.h"

namespace hotconf::go_template {
namespace {

// Unlike string_view::find(), it takes linear time whatever the two hold.
size_t Search(std::string_view text, std::string_view part) {
  if (part.empty()) return 0;
  if (text.empty()) return std::string_view::npos;
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
}

// Visits the pieces between separators; with an empty separator, each rune.
template <typename Visit>
void ForEachPiece(std::string_view text, std::string_view separator, Visit visit) {
  if (separator.empty()) {
    while (!text.empty()) visit(TakeRune(text).bytes);
    return;
  }
  for (size_t at = 0; (at = Search(text, separator)) != std::string_view::npos;) {
    visit(text.substr(0, at));
    text.remove_prefix(at + separator.size());
  }
  visit(text);
}

template <char32_t (*kChange)(char32_t)>
Value Recased(const Call& call) {
  Buffer text(call.run().budget());
  for (std::string_view rest = call.Text(0); !rest.empty();) {
    text.Add(Encode(kChange(TakeRune(rest).code)));
  }
  return call.run().MakeString(std::move(text));
}

Value TrimPrefix(const Call& call) {
  const std::string_view prefix = call.Text(0);
  const std::string_view text = call.Text(1);
  return Value::String(text.substr(text.starts_with(prefix) ? prefix.size() : 0));
}

Value TrimSuffix(const Call& call) {
  const std::string_view suffix = call.Text(0);
  const std::string_view text = call.Text(1);
  return Value::String(text.substr(0, text.size() - (text.ends_with(suffix) ? suffix.size() : 0)));
}

Value Replace(const Call& call) {
  const std::string_view from = call.Text(0);
  const std::string_view to = call.Text(1);
  Buffer text(call.run().budget());
  bool between = from.empty();
  ForEachPiece(call.Text(2), from, [&](std::string_view piece) {
    if (std::exchange(between, true)) text.Add(to);
    text.Add(piece);
  });
  if (from.empty()) text.Add(to);
  return call.run().MakeString(std::move(text));
}

Value SplitList(const Call& call) {
  std::vector<Member> pieces;
  ForEachPiece(call.Text(1), call.Text(0),
               [&](std::string_view piece) { call.run().Append(pieces, Value::String(piece)); });
  return call.run().MakeList(std::move(pieces));
}

// Writes each value but null with `format`, and `separator` between them.
class Joiner {
 public:
  Joiner(Run& run, std::string_view format, std::string_view separator)
      : run_(run), format_(format), separator_(separator), joined_(run.budget()) {}

  void Add(const Value& value) {
    RefuseMissing(run_, value);
    if (value.is_nil()) return;
    if (std::exchange(begun_, true)) joined_.Add(separator_);
    Buffer plain(run_.budget());
    Print(std::span(&value, 1), run_, plain);
    const Value text = Value::String(plain.text());
    Printf(format_, std::span(&text, 1), run_, joined_);
  }
  Value Finish() && { return run_.MakeString(std::move(joined_)); }

 private:
  Run& run_;
  std::string_view format_;
  std::string_view separator_;
  Buffer joined_;
  bool begun_ = false;
};

Value JoinList(const Call& call) {
  Run& run = call.run();
  Joiner joiner(run, "%s", call.Text(0));
  if (call[1].is_list()) {
    for (const Member& item : run.Members(call[1])) joiner.Add(run.Take(call[1], item));
  } else {
    joiner.Add(call[1]);
  }
  return std::move(joiner).Finish();
}

Value QuoteAll(const Call& call, std::string_view format) {
  Joiner joiner(call.run(), format, " ");
  for (const Value& value : call.arguments()) joiner.Add(value);
  return std::move(joiner).Finish();
}

Value Indent(const Call& call, std::string_view first_break) {
  const int64_t spaces = call.Integer(0);
  if (spaces < 0) Fail("cannot indent by less than nothing");
  Buffer text(call.run().budget());
  ForEachPiece(call.Text(1), "\n", [&](std::string_view line) {
    text.Add(std::exchange(first_break, "\n"));
    text.Add(spaces, ' ');
    text.Add(line);
  });
  return call.run().MakeString(std::move(text));
}

Value Contains(const Call& call) {
  return Value::Bool(Search(call.Text(1), call.Text(0)) != std::string_view::npos);
}

constexpr Function kTextFunctions[] = {
    {"upper", 1, 1, Recased<Upper>},
    {"lower", 1, 1, Recased<Lower>},
    {"trim", 1, 1, [](const Call& call) { return Value::String(Trim(call.Text(0))); }},
    {"trimPrefix", 2, 2, TrimPrefix},
    {"trimSuffix", 2, 2, TrimSuffix},
    {"replace", 3, 3, Replace},
    {"contains", 2, 2, Contains},
    {"hasPrefix", 2, 2,
     [](const Call& call) { return Value::Bool(call.Text(1).starts_with(call.Text(0))); }},
    {"hasSuffix", 2, 2,
     [](const Call& call) { return Value::Bool(call.Text(1).ends_with(call.Text(0))); }},
    {"splitList", 2, 2, SplitList},
    {"join", 2, 2, JoinList},
    {"quote", 0, Function::kMany, [](const Call& call) { return QuoteAll(call, "%q"); }},
    {"squote", 0, Function::kMany, [](const Call& call) { return QuoteAll(call, "'%s'"); }},
    {"indent", 2, 2, [](const Call& call) { return Indent(call, ""); }},
    {"nindent", 2, 2, [](const Call& call) { return Indent(call, "\n"); }},
};

}  // namespace

std::span<const Function> TextFunctions() { return kTextFunctions; }

}  // namespace hotconf::go_template
