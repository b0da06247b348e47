#include "agent/engine/reload/earlier_secrets.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace hotconf {

EarlierSecrets::EarlierSecrets(Loop& loop, Hooks hooks) : hooks_(std::move(hooks)), timer_(loop) {}

void EarlierSecrets::Add(std::unique_ptr<Superseded> secret) {
  secrets_.push_back(std::move(secret));
  if (!timer_.active()) timer_.Repeat(std::chrono::seconds(1), [this] { Sweep(); });
}

Errors EarlierSecrets::Problems() const {
  Errors problems;
  if (std::ranges::none_of(secrets_, &Superseded::ended)) return problems;
  const IssuedObjects in_use = hooks_.in_use();
  for (const auto& secret : secrets_) {
    const auto used = in_use.find(secret->version());
    if (!secret->ended() || used == in_use.end()) continue;
    const Error problem{"an earlier secret has ended, and a program has yet to get its successor",
                        ErrorCode::kUnavailable, used->second};
    if (std::ranges::count(problems, problem) == 0) problems.push_back(problem);
  }
  return problems;
}

void EarlierSecrets::Sweep() {
  const IssuedObjects in_use = hooks_.in_use();
  std::erase_if(secrets_, [&](const auto& secret) {
    return !in_use.contains(secret->version()) && !hooks_.on_offer(secret->version());
  });
  if (secrets_.empty()) timer_.Stop();
  const Errors problems = Problems();
  if (std::exchange(told_, problems) != problems) hooks_.changed();
}

}  // namespace hotconf
