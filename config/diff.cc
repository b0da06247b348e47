#include "config/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <tuple>

namespace hotconf {
namespace {

using Lines = std::span<const std::string_view>;

// Myers' algorithm. rounds[d][k + d] is how far into `a` one gets with d edits, on the diagonal
// k = x - y.
class ShortestEdit {
 public:
  ShortestEdit(Lines a, Lines b) : a_(a), b_(b) {}

  // Nothing if it would take too many edits.
  std::optional<std::vector<DiffLine>> Find() {
    constexpr ptrdiff_t kMaxEdits = 1000;
    for (ptrdiff_t d = 0; d <= kMaxEdits; ++d) {
      rounds_.emplace_back(2 * d + 1);
      for (ptrdiff_t k = -d; k <= d; k += 2) {
        ptrdiff_t x = Start(d, k);
        while (x < std::ssize(a_) && x - k < std::ssize(b_) && a_[x] == b_[x - k]) ++x;
        rounds_[d][k + d] = x;
        if (x >= std::ssize(a_) && x - k >= std::ssize(b_)) return Retrace(d, k);
      }
    }
    return std::nullopt;
  }

 private:
  ptrdiff_t Reached(ptrdiff_t d, ptrdiff_t k) const { return rounds_[d][k + d]; }
  bool Inserts(ptrdiff_t d, ptrdiff_t k) const {
    return k == -d || (k != d && Reached(d - 1, k - 1) < Reached(d - 1, k + 1));
  }
  ptrdiff_t Start(ptrdiff_t d, ptrdiff_t k) const {
    if (d == 0) return 0;
    return Inserts(d, k) ? Reached(d - 1, k + 1) : Reached(d - 1, k - 1) + 1;
  }

  std::vector<DiffLine> Retrace(ptrdiff_t d, ptrdiff_t k) const {
    std::vector<DiffLine> script;
    for (; d >= 0; --d) {
      const ptrdiff_t start = Start(d, k);
      for (ptrdiff_t x = Reached(d, k); x > start; --x) script.push_back({' ', a_[x - 1]});
      if (d == 0) break;
      const bool inserts = Inserts(d, k);
      script.push_back(inserts ? DiffLine{'+', b_[start - k - 1]} : DiffLine{'-', a_[start - 1]});
      k += inserts ? 1 : -1;
    }
    std::ranges::reverse(script);
    return script;
  }

  Lines a_;
  Lines b_;
  std::vector<std::vector<ptrdiff_t>> rounds_;
};

std::vector<DiffLine> EditScript(Lines a, Lines b) {
  if (auto shortest = ShortestEdit(a, b).Find()) return *std::move(shortest);
  std::vector<DiffLine> script;
  for (const std::string_view line : a) script.push_back({'-', line});
  for (const std::string_view line : b) script.push_back({'+', line});
  return script;
}

std::string HunkRange(std::span<const DiffLine> earlier, std::span<const DiffLine> hunk,
                      char other_side) {
  const auto on_side = [other_side](const DiffLine& line) { return line.sign != other_side; };
  const auto skipped = std::ranges::count_if(earlier, on_side);
  const auto count = std::ranges::count_if(hunk, on_side);
  if (count == 1) return std::to_string(skipped + 1);
  return fmt::format("{},{}", count == 0 ? skipped : skipped + 1, count);
}

void AppendHunk(std::span<const DiffLine> script, size_t begin, size_t end, std::string& out) {
  const auto hunk = script.subspan(begin, end - begin);
  out += fmt::format("@@ -{} +{} @@\n", HunkRange(script.first(begin), hunk, '+'),
                     HunkRange(script.first(begin), hunk, '-'));
  for (const DiffLine& line : hunk) {
    out.append(1, line.sign).append(line.text);
    if (!line.text.ends_with('\n')) out += "\n\\ No newline at end of file\n";
  }
}

}  // namespace

std::vector<Change> Changes(const std::vector<ValuePtr>& before,
                            const std::vector<ValuePtr>& after) {
  std::vector<Change> changes;
  auto a = before.begin();
  auto b = after.begin();
  while (a != before.end() || b != after.end()) {
    if (a != before.end() && b != after.end() && *a == *b) {
      std::tie(a, b) = std::mismatch(a, before.end(), b, after.end());
    } else if (b == after.end() || (a != before.end() && (*a)->key < (*b)->key)) {
      changes.push_back({(*a)->key, *a, nullptr});
      ++a;
    } else if (a == before.end() || (*b)->key < (*a)->key) {
      changes.push_back({(*b)->key, nullptr, *b});
      ++b;
    } else {
      if (!SameValue(a->get(), b->get())) changes.push_back({(*a)->key, *a, *b});
      ++a;
      ++b;
    }
  }
  return changes;
}

void Undo(const std::vector<Change>& changes, Values& values) {
  if (changes.empty()) return;
  std::vector<ValuePtr> undone;
  undone.reserve(values.size());
  auto rest = values.begin();
  for (const Change& change : changes) {
    while (rest != values.end() && (*rest)->key < change.key) undone.push_back(*rest++);
    if (rest != values.end() && (*rest)->key == change.key) ++rest;
    if (change.before) undone.push_back(change.before);
  }
  undone.insert(undone.end(), rest, values.end());
  values = std::move(undone);
}

std::vector<std::string_view> SplitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

std::vector<DiffLine> LineEdits(std::string_view before, std::string_view after) {
  return EditScript(SplitLines(before), SplitLines(after));
}

std::string UnifiedDiff(std::string_view before, std::string_view after,
                        std::string_view before_name, std::string_view after_name) {
  return before == after ? "" : UnifiedDiff(LineEdits(before, after), before_name, after_name);
}

std::string UnifiedDiff(const std::vector<DiffLine>& script, std::string_view before_name,
                        std::string_view after_name) {
  constexpr size_t kContext = 3;
  std::string out = fmt::format("--- {}\n+++ {}\n", before_name, after_name);
  size_t begin = 0;
  size_t end = 0;  // Of the hunk being gathered; 0 before the first.
  for (size_t i = 0; i < script.size(); ++i) {
    if (script[i].sign == ' ') continue;
    if (end == 0 || i > end + kContext) {
      if (end != 0) AppendHunk(script, begin, end, out);
      begin = i - std::min(i, kContext);
    }
    end = std::min(i + 1 + kContext, script.size());
  }
  if (end != 0) AppendHunk(script, begin, end, out);
  return out;
}

}  // namespace hotconf
