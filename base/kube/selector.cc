#include "base/kube/selector.h"

#include <fmt/format.h>

#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/kube/syntax.h"

namespace hotconf {
namespace {

using Operator = Requirement::Operator;

std::optional<Operator> OperatorNamed(std::string_view name) {
  if (name == "In") return Operator::kIn;
  if (name == "NotIn") return Operator::kNotIn;
  if (name == "Exists") return Operator::kExists;
  if (name == "DoesNotExist") return Operator::kDoesNotExist;
  return std::nullopt;
}

Requirement ReadExpression(const Reader& item) {
  item.Only({"key", "operator", "values"});
  Requirement requirement;
  const std::string name = item["operator"].Text();
  const std::optional<Operator> op = OperatorNamed(name);
  if (!op) {
    item["operator"].Fail(Quote(name) + " is not a valid label selector operator");
    return requirement;
  }
  requirement.op = *op;
  requirement.key = ReadChecked(item.Required("key"), CheckLabelKey);
  for (const Reader& value : item["values"].Items()) {
    requirement.values.push_back(ReadChecked(value, CheckLabelValue));
  }
  const bool takes_values = op == Operator::kIn || op == Operator::kNotIn;
  if (takes_values == requirement.values.empty()) {
    item["values"].Fail(
        fmt::format("must {}be empty with the operator {}", takes_values ? "not " : "", name));
  }
  return requirement;
}

bool ComparesAsNumber(const Requirement& requirement, std::string_view value) {
  const Result<int64_t> have = ParseInt64(value);
  const Result<int64_t> bound = ParseInt64(requirement.values.at(0));
  if (!have.ok() || !bound.ok()) return false;
  return requirement.op == Operator::kGreaterThan ? *have > *bound : *have < *bound;
}

}  // namespace

std::optional<std::string_view> FindLabel(const Labels& labels, const std::string& key) {
  const auto found = labels.find(key);
  if (found == labels.end()) return std::nullopt;
  return found->second;
}

std::optional<std::string_view> FindLabel(LabelRefs labels, std::string_view key) {
  const auto found = std::ranges::find(labels, key, &LabelRef::first);
  if (found == labels.end()) return std::nullopt;
  return found->second;
}

bool Requirement::HoldsFor(std::optional<std::string_view> value) const {
  if (!value) return op == Operator::kNotIn || op == Operator::kDoesNotExist;
  switch (op) {
    case Operator::kIn:
      return std::ranges::find(values, *value) != values.end();
    case Operator::kNotIn:
      return std::ranges::find(values, *value) == values.end();
    case Operator::kGreaterThan:
    case Operator::kLessThan:
      return ComparesAsNumber(*this, *value);
    case Operator::kExists:
    case Operator::kDoesNotExist:
      break;
  }
  return op == Operator::kExists;
}

std::string Requirement::ToString() const {
  const std::string list = Join(values, ",");
  switch (op) {
    case Operator::kIn:
      return values.size() == 1 ? key + "=" + list : fmt::format("{} in ({})", key, list);
    case Operator::kNotIn:
      return values.size() == 1 ? key + "!=" + list : fmt::format("{} notin ({})", key, list);
    case Operator::kGreaterThan:
      return key + ">" + list;
    case Operator::kLessThan:
      return key + "<" + list;
    case Operator::kExists:
    case Operator::kDoesNotExist:
      break;
  }
  return op == Operator::kExists ? key : "!" + key;
}

Selector Selector::Read(const Reader& reader) {
  reader.Only({"matchLabels", "matchExpressions"});
  std::vector<Requirement> requirements;
  for (const Reader& label : reader["matchLabels"].Members()) {
    if (const auto key = CheckLabelKey(label.name()); !key.ok()) label.Fail(key.error().message);
    requirements.push_back({.key = label.name(),
                            .op = Operator::kIn,
                            .values = {ReadChecked(label, CheckLabelValue)}});
  }
  for (const Reader& item : reader["matchExpressions"].Items()) {
    requirements.push_back(ReadExpression(item));
  }
  return Selector(std::move(requirements));
}

std::string Selector::ToString() const {
  std::vector<std::string> parts;
  parts.reserve(requirements_.size());
  for (const Requirement& requirement : requirements_) parts.push_back(requirement.ToString());
  return Join(parts, ",");
}

}  // namespace hotconf
