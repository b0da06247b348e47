#include "agent/engine/reload/node_views.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/core/text.h"

namespace hotconf {
namespace {

using Names = std::set<std::string>;
using Conditions = std::map<std::string, Selector>;  // By source.
using LabelValue = std::optional<std::string>;       // Nothing if a node has no such label.

// For each label that matters, one value of each kind that the conditions can tell apart.
std::map<std::string, std::set<LabelValue>> TellingValues(const Conditions& conditions) {
  constexpr const char* kAnyOtherValue = "?";  // No selector can name it.
  std::map<std::string, std::set<LabelValue>> values;
  for (const auto& [source, when] : conditions) {
    for (const Requirement& requirement : when.requirements()) {
      std::set<LabelValue>& telling = values[requirement.key];
      telling.insert(requirement.values.begin(), requirement.values.end());
      telling.emplace(std::nullopt);
      telling.emplace(kAnyOtherValue);
    }
  }
  return values;
}

Names ExcludedBy(const std::string& label, const LabelValue& value, const Conditions& conditions) {
  const auto fails = [&](const Requirement& requirement) {
    return requirement.key == label && !requirement.HoldsFor(value);
  };
  Names excluded;
  for (const auto& [source, when] : conditions) {
    if (std::ranges::any_of(when.requirements(), fails)) excluded.insert(source);
  }
  return excluded;
}

// Nothing if they are too many.
std::optional<std::set<Names>> PossibleExclusions(const Conditions& conditions) {
  constexpr size_t kMostViews = 64;
  std::set<Names> possible = {Names()};
  for (const auto& [label, values] : TellingValues(conditions)) {
    const std::set<Names> earlier = std::exchange(possible, {});
    for (const LabelValue& value : values) {
      const Names excluded = ExcludedBy(label, value, conditions);
      for (Names names : earlier) {
        names.insert(excluded.begin(), excluded.end());
        possible.insert(std::move(names));
      }
    }
    if (possible.size() > kMostViews) return std::nullopt;
  }
  return possible;
}

std::set<Names> SimpleExclusions(const Conditions& conditions) {
  std::set<Names> simple;
  Names all;
  for (const auto& [source, when] : conditions) {
    Names alike;
    Names others;
    for (const auto& [other, other_when] : conditions) {
      (other_when == when ? alike : others).insert(other);
    }
    simple.insert({alike, others});
    all.insert(source);
  }
  simple.insert(all);
  return simple;
}

}  // namespace

std::vector<SourceContent> NodeView::Of(std::vector<SourceContent> contents) const {
  std::erase_if(contents, [this](const SourceContent& content) {
    return without.contains(content.spec->name());
  });
  return contents;
}

Error NodeView::Locate(Error error) const {
  const std::vector<std::string> names(without.begin(), without.end());
  error.message += " (on a node where `when` leaves out " + Join(names, ", ") + ")";
  return error;
}

std::vector<NodeView> PartialViews(const std::vector<SourceContent>& contents) {
  Conditions conditions;
  for (const SourceContent& content : contents) {
    const std::optional<Selector>& when = content.spec->when;
    if (when && !when->empty()) conditions[content.spec->name()] = *when;
  }
  const std::optional<std::set<Names>> possible = PossibleExclusions(conditions);
  std::vector<NodeView> views;
  for (const Names& names : possible ? *possible : SimpleExclusions(conditions)) {
    if (!names.empty()) views.push_back({names});
  }
  std::ranges::stable_sort(views, {}, [](const NodeView& view) { return view.without.size(); });
  return views;
}

bool HasLike(const Errors& errors, const Error& error) {
  return std::ranges::any_of(errors, [&error](const Error& other) {
    return other.source == error.source && other.key == error.key && other.message == error.message;
  });
}

}  // namespace hotconf
