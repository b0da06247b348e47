// Kubernetes label selectors. Plain values: any thread.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/result.h"
#include "base/document/reader.h"

namespace hotconf {

using Labels = std::map<std::string, std::string>;
// Labels whose text lives elsewhere, in any order. For hot paths.
using LabelRef = std::pair<std::string_view, std::string_view>;
using LabelRefs = std::span<const LabelRef>;

// Nothing if there is no such label.
std::optional<std::string_view> FindLabel(const Labels& labels, const std::string& key);
std::optional<std::string_view> FindLabel(LabelRefs labels, std::string_view key);

// One condition on one label.
struct Requirement {
  // Only the string form has the last two, which compare whole numbers.
  enum class Operator { kIn, kNotIn, kExists, kDoesNotExist, kGreaterThan, kLessThan };

  std::string key;
  Operator op = Operator::kExists;
  std::vector<std::string> values;

  // `value` is that of the label `key`, if there is one.
  bool HoldsFor(std::optional<std::string_view> value) const;
  // In the string form: "pool=spot", "zone in (a,b)", "!gpu".
  std::string ToString() const;

  bool operator==(const Requirement&) const = default;
};

// Requirements that must all hold. With none, it matches everything.
class Selector {
 public:
  Selector() = default;
  explicit Selector(std::vector<Requirement> requirements)
      : requirements_(std::move(requirements)) {}

  // Reads {matchLabels, matchExpressions}; an absent one matches everything. Mistakes go to the
  // reader's errors. The message for an unknown operator is exactly that of Kubernetes:
  // `"Op" is not a valid label selector operator`.
  static Selector Read(const Reader& reader);
  // The form that `kubectl -l` takes: "a=b,c!=d,e in (f,g),h notin (i),j,!k,l>1,m<2".
  static Result<Selector> Parse(std::string_view text);

  // `labels` is a Labels, or converts to LabelRefs.
  template <typename AnyLabels>
  bool Matches(const AnyLabels& labels) const {
    return FirstUnmet(labels) == nullptr;
  }
  // The first of requirements() that does not hold, or null.
  template <typename AnyLabels>
  const Requirement* FirstUnmet(const AnyLabels& labels) const {
    const auto unmet = std::ranges::find_if(requirements_, [&](const Requirement& requirement) {
      return !requirement.HoldsFor(FindLabel(labels, requirement.key));
    });
    return unmet == requirements_.end() ? nullptr : &*unmet;
  }

  // In the order written, with matchLabels before matchExpressions.
  const std::vector<Requirement>& requirements() const { return requirements_; }
  bool empty() const { return requirements_.empty(); }
  // In the string form, which Parse() and the API server's `labelSelector` take.
  std::string ToString() const;

  bool operator==(const Selector&) const = default;

 private:
  std::vector<Requirement> requirements_;
};

}  // namespace hotconf
