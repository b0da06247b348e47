#include "agent/engine/reload/earlier_secrets.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace hotconf {

EarlierSecrets::EarlierSecrets(Loop& loop, Hooks hooks) : hooks_(std::move(hooks)), timer_(loop) {}

void EarlierSecrets::Add(std::unique_ptr<Superseded> secret) {
  secrets_.push_back(std::move(secret));
  KeepSweeping();
}

void EarlierSecrets::Inherit(const SavedState& saved) {
  for (const ValuePtr& value : saved.values) AddIssued(value, inherited_);
  for (const OutputValue& own : saved.output_values) AddIssued(own.value, inherited_);
  if (!inherited_.empty()) KeepSweeping();
}

Errors EarlierSecrets::Problems() const {
  Errors problems;
  if (inherited_.empty() && std::ranges::none_of(secrets_, &Superseded::ended)) return problems;
  const auto add = [&problems](Error problem) {
    if (std::ranges::count(problems, problem) == 0) problems.push_back(std::move(problem));
  };
  const IssuedObjects in_use = hooks_.in_use();
  for (const auto& secret : secrets_) {
    const auto used = in_use.find(secret->version());
    if (!secret->ended() || used == in_use.end()) continue;
    add({"an earlier secret has ended, and a program has yet to get its successor",
         ErrorCode::kUnavailable, used->second});
  }
  for (const auto& [version, source] : inherited_) {
    if (in_use.contains(version)) add(NotRenewed(source));
  }
  return problems;
}

void EarlierSecrets::KeepSweeping() {
  if (!timer_.active()) timer_.Repeat(std::chrono::seconds(1), [this] { Sweep(); });
}

void EarlierSecrets::Sweep() {
  const IssuedObjects in_use = hooks_.in_use();
  std::erase_if(secrets_, [&](const auto& secret) {
    return !in_use.contains(secret->version()) && !hooks_.on_offer(secret->version());
  });
  std::erase_if(inherited_, [&](const auto& one) { return !in_use.contains(one.first); });
  if (secrets_.empty() && inherited_.empty()) timer_.Stop();
  const Errors problems = Problems();
  if (std::exchange(told_, problems) != problems) hooks_.changed();
}

}  // namespace hotconf
