// The string form of a selector.
#include <fmt/format.h>

#include <array>

#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/kube/selector.h"
#include "base/kube/syntax.h"

namespace hotconf {
namespace {

struct Spelling {
  std::string_view text;
  Requirement::Operator op;
  bool takes_list = false;
};

// A spelling comes before any that is a prefix of it.
constexpr std::array<Spelling, 7> kSpellings = {{{"==", Requirement::Operator::kIn},
                                                 {"=", Requirement::Operator::kIn},
                                                 {"!=", Requirement::Operator::kNotIn},
                                                 {">", Requirement::Operator::kGreaterThan},
                                                 {"<", Requirement::Operator::kLessThan},
                                                 {"in", Requirement::Operator::kIn, true},
                                                 {"notin", Requirement::Operator::kNotIn, true}}};

// Splits at the commas that are not between parentheses.
std::vector<std::string_view> SplitTerms(std::string_view text) {
  std::vector<std::string_view> terms;
  size_t start = 0;
  bool in_list = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(' || text[at] == ')') in_list = text[at] == '(';
    if (text[at] != ',' || in_list) continue;
    terms.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  terms.push_back(text.substr(start));
  return terms;
}

// `term` has no space at either end. Checks neither the key nor the values.
std::optional<Requirement> SplitTerm(std::string_view term) {
  if (term.starts_with('!')) {
    return Requirement{std::string(Trim(term.substr(1))), Requirement::Operator::kDoesNotExist};
  }
  Requirement requirement{std::string(term.substr(0, term.find_first_of("=!<>() \t\r\n")))};
  const std::string_view rest = Trim(term.substr(requirement.key.size()));
  if (rest.empty()) return requirement;
  const auto* spelling = std::ranges::find_if(
      kSpellings, [rest](const Spelling& known) { return rest.starts_with(known.text); });
  if (spelling == kSpellings.end()) return std::nullopt;
  requirement.op = spelling->op;
  std::string_view values = Trim(rest.substr(spelling->text.size()));
  if (spelling->takes_list) {
    if (!values.starts_with('(') || !values.ends_with(')')) return std::nullopt;
    values = values.substr(1, values.size() - 2);
  }
  for (const std::string_view value : Split(values, ',')) {
    requirement.values.emplace_back(Trim(value));
  }
  return requirement;
}

Result<Requirement> ParseTerm(std::string_view term) {
  std::optional<Requirement> requirement = SplitTerm(term);
  if (!requirement || term.empty()) {
    return Error{
        fmt::format("{} is not a label requirement; write key=value, key!=value, key in (a,b), "
                    "key notin (a,b), key or !key, with commas between them",
                    Quote(term))};
  }
  if (const Result<void> valid = CheckLabelKey(requirement->key); !valid.ok()) return valid.error();
  const bool numeric = requirement->op == Requirement::Operator::kGreaterThan ||
                       requirement->op == Requirement::Operator::kLessThan;
  for (const std::string& value : requirement->values) {
    if (const Result<void> valid = CheckLabelValue(value); !valid.ok()) return valid.error();
    if (numeric && !ParseInt64(value).ok()) {
      return Error{Quote(term) + " must compare with a whole number"};
    }
  }
  return *std::move(requirement);
}

}  // namespace

Result<Selector> Selector::Parse(std::string_view text) {
  if (Trim(text).empty()) return Selector();
  std::vector<Requirement> requirements;
  for (const std::string_view term : SplitTerms(text)) {
    Result<Requirement> requirement = ParseTerm(Trim(term));
    if (!requirement.ok()) return requirement.error();
    requirements.push_back(*std::move(requirement));
  }
  return Selector(std::move(requirements));
}

}  // namespace hotconf
