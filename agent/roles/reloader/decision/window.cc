#include "agent/roles/reloader/decision/window.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <string>

#include "base/core/text.h"

namespace hotconf::reloader {
namespace {

using std::chrono::days;
using std::chrono::minutes;
using std::chrono::weeks;

constexpr std::array<std::string_view, 7> kDayNames = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
using DaySet = std::bitset<kDayNames.size()>;

Result<size_t> ParseDay(std::string_view text) {
  const std::string word = ToLower(Trim(text));
  for (size_t day = 0; day < kDayNames.size(); ++day) {
    if (word.size() >= 3 && kDayNames.at(day).starts_with(word)) return day;
  }
  return Error{Quote(Trim(text)) + " is not a day of the week"};
}

Result<DaySet> ParseDays(std::string_view text) {
  DaySet chosen;
  if (Trim(text).empty()) return chosen.set();
  for (const std::string_view range : Split(text, ',')) {
    const size_t dash = range.find('-');
    const Result<size_t> first = ParseDay(range.substr(0, dash));
    if (!first.ok()) return first.error();
    const Result<size_t> last =
        dash == std::string_view::npos ? first : ParseDay(range.substr(dash + 1));
    if (!last.ok()) return last.error();
    for (size_t day = *first; day != *last; day = (day + 1) % chosen.size()) chosen.set(day);
    chosen.set(*last);
  }
  return chosen;
}

}  // namespace

Result<Window> Window::Parse(std::string_view text) {
  Window window;
  for (const std::string_view part : Split(text, ';')) {
    if (const Result<void> added = window.Add(Trim(part)); !added.ok()) return added.error();
  }
  return window;
}

Result<void> Window::Add(std::string_view part) {
  static const RE2 kForm(
      R"((?i)(\D*)([01]?\d|2[0-3]):([0-5]\d)\s*-\s*([01]?\d|2[0-4]):([0-5]\d)(?:\s*UTC)?)");
  std::string day_names;
  std::array<int, 4> clock{};
  const bool fits = RE2::FullMatch(std::string(part), kForm, &day_names, &clock[0], &clock[1],
                                   &clock[2], &clock[3]);
  const minutes start(60 * clock[0] + clock[1]);
  const minutes end(60 * clock[2] + clock[3]);
  if (!fits || end > days(1)) {
    return Error{Quote(part) + R"( is not like "Mon-Fri 02:00-04:00", which is in UTC)"};
  }
  if (start == end) return Error{"it ends when it begins; a whole day is 00:00-24:00"};
  const Result<DaySet> chosen = ParseDays(day_names);
  if (!chosen.ok()) return chosen.error();
  const minutes length = end - start + days(end < start ? 1 : 0);
  for (size_t day = 0; day < chosen->size(); ++day) {
    if (chosen->test(day)) spans_.push_back({days(day) + start, length});
  }
  return {};
}

WallTime Window::NextOpen(WallTime now) const {
  constexpr days kFirstMonday(4);  // The clock began on a Thursday.
  const WallTime monday = std::chrono::floor<weeks>(now - kFirstMonday) + kFirstMonday;
  WallTime next = WallTime::max();
  for (const Span& span : spans_) {
    for (const int week : {-1, 0, 1}) {
      const WallTime start = monday + weeks(week) + span.start;
      if (now < start + span.length) next = std::min(next, std::max(start, now));
    }
  }
  return next;
}

}  // namespace hotconf::reloader
