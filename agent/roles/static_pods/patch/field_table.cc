#include "agent/roles/static_pods/patch/field_table.h"

#include <vector>

#include "base/core/text.h"

namespace hotconf::patch {
namespace {

Field::Shape ShapeNamed(std::string_view word) {
  if (word == "list") return Field::Shape::kList;
  return word == "map" ? Field::Shape::kMap : Field::Shape::kOne;
}

Field::WhenEmpty WhenEmptyNamed(std::string_view word) {
  if (word == "kept") return Field::WhenEmpty::kKept;
  if (word == "always") return Field::WhenEmpty::kAlways;
  return word == "null" ? Field::WhenEmpty::kNull : Field::WhenEmpty::kOmitted;
}

}  // namespace

Field Field::Item() const { return {.type = type, .members = members}; }

bool Field::Knows(std::string_view member) const {
  return members == nullptr || members->contains(member);
}

Field Field::Below(std::string_view name) const {
  if (shape != Shape::kOne) return Item();
  if (members == nullptr) return {};
  const auto member = members->find(name);
  return member == members->end() ? Field{} : member->second;
}

FieldTable::FieldTable(std::string_view text) {
  for (const std::string_view line : Split(text, '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::vector<std::string_view> words = Split(line, ' ');
    types_[std::string(words.at(0))][std::string(words.at(1))] = {
        .shape = ShapeNamed(words.at(2)),
        .type = std::string(words.at(3)),
        .when_empty = WhenEmptyNamed(words.at(4)),
        .merge_key = std::string(words.at(5) == "-" ? "" : words.at(5))};
  }
  for (auto& [owner, members] : types_) {
    for (auto& [name, field] : members) {
      const auto type = types_.find(field.type);
      if (type != types_.end()) field.members = &type->second;
    }
  }
}

}  // namespace hotconf::patch
