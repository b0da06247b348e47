#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/snapshot.h"

namespace hotconf {

struct Change {
  std::string key;
  ValuePtr before;  // Null if the key was added.
  ValuePtr after;   // Null if it was removed.

  // If one side is secret, the other may give it away.
  bool secret() const { return (before && before->secret) || (after && after->secret); }
  // As from `90s` to `1m30s`, which only an output can tell apart.
  bool only_respells() const { return SameCanonicalValue(before.get(), after.get()); }
};

// The keys whose values are not SameValue(). Both lists, and the result, are sorted by key.
std::vector<Change> Changes(const std::vector<ValuePtr>& before,
                            const std::vector<ValuePtr>& after);
// Gives each changed key its earlier value. Both lists are sorted by key.
void Undo(const std::vector<Change>& changes, Values& values);

struct DiffLine {
  char sign;  // ' ', '-' or '+'.
  std::string_view text;
};

// Each keeps its newline, so that a last line without one differs from the same line with one.
std::vector<std::string_view> SplitLines(std::string_view text);
// Every line of the two texts, which it points into.
std::vector<DiffLine> LineEdits(std::string_view before, std::string_view after);

// As `diff -u` prints it, with three lines of context. Empty if the texts are equal. Past a few
// hundred differing lines it is still right, but no longer the shortest.
std::string UnifiedDiff(std::string_view before, std::string_view after,
                        std::string_view before_name, std::string_view after_name);
std::string UnifiedDiff(const std::vector<DiffLine>& script, std::string_view before_name,
                        std::string_view after_name);

}  // namespace hotconf
