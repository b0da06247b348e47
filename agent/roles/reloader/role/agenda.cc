#include "agent/roles/reloader/role/agenda.h"

#include <algorithm>
#include <utility>

#include "agent/roles/reloader/role/options.h"

namespace hotconf::reloader {
namespace {

// With more namespaces due than this, the whole cluster is listed at once.
constexpr size_t kMaxSingleScopes = 20;

}  // namespace

void Agenda::Add(const std::string& scope, TimePoint due) {
  TimePoint& kept = due_.try_emplace(scope, due).first->second;
  kept = std::min(kept, due);
}

void Agenda::AddRetry(const std::string& scope, TimePoint now, Duration longest) {
  Retry& retry = retries_[scope];
  retry.asked = true;
  retry.delay = std::min(retry.delay, longest);
  Add(scope, now + retry.delay);
}

std::optional<Agenda::TimePoint> Agenda::next() const {
  std::optional<TimePoint> first;
  for (const auto& [scope, due] : due_) first = std::min(due, first.value_or(due));
  return first;
}

size_t Agenda::CountDue(TimePoint now) const {
  return std::ranges::count_if(due_, [now](const auto& one) { return one.second <= now; });
}

std::optional<std::string> Agenda::Take(TimePoint now, bool may_take_all) {
  const size_t count = CountDue(now);
  if (count == 0) return std::nullopt;
  const auto oldest =
      std::ranges::min_element(due_, {}, [](const auto& one) { return one.second; });
  const std::string scope = may_take_all && count > kMaxSingleScopes ? "" : oldest->first;
  std::erase_if(due_, [&](const auto& one) { return Covers(scope, one.first); });
  std::erase_if(retries_,
                [&](const auto& one) { return Covers(scope, one.first) && !one.second.asked; });
  for (auto& [ns, retry] : retries_) {
    if (Covers(scope, ns)) retry = {.delay = 2 * retry.delay};
  }
  return scope;
}

}  // namespace hotconf::reloader
