#include "agent/state/history.h"

#include <fmt/core.h>

#include <algorithm>

namespace hotconf {
namespace {

ValuePtr AsSecret(const ValuePtr& value) {
  if (!value) return nullptr;
  auto secret = std::make_shared<Value>(*value);
  secret->secret = true;
  return secret;
}

size_t ReplacedBytes(const Attempt& attempt) {
  size_t bytes = 0;
  for (const Change& change : attempt.changes) {
    bytes += change.key.size() + (change.before ? change.before->text().size() : 0);
  }
  return bytes;
}

}  // namespace

std::string_view OutcomeName(Attempt::Outcome outcome) {
  if (outcome == Attempt::Outcome::kApplied) return "applied";
  return outcome == Attempt::Outcome::kHeld ? "held" : "rejected";
}

void History::Add(Attempt attempt, const HistoryLimits& limits) {
  const AttemptPtr added = std::make_shared<const Attempt>(std::move(attempt));
  attempts_.push_back(added);
  for (const Change& change : added->changes) {
    if (change.after && change.after->secret && change.before && !change.before->secret) {
      Conceal(change.key);
    }
  }
  Trim(limits);
}

Result<std::vector<ValuePtr>> History::ValuesAt(uint64_t generation,
                                                const Snapshot& current) const {
  std::vector<ValuePtr> values = current.values;
  uint64_t reached = current.generation;
  for (auto attempt = attempts_.rbegin(); attempt != attempts_.rend(); ++attempt) {
    if (reached == generation || reached <= 1) break;
    if ((*attempt)->outcome != Attempt::Outcome::kApplied) continue;
    Undo((*attempt)->changes, values);
    --reached;
  }
  if (reached == generation && generation > 0) return values;
  return Error{fmt::format("generation {} is not in the history, which goes from {} to {}",
                           generation, reached, current.generation),
               ErrorCode::kNotFound};
}

void History::Conceal(std::string_view key) {
  for (AttemptPtr& attempt : attempts_) {
    const auto found = std::ranges::lower_bound(attempt->changes, key, {}, &Change::key);
    if (found == attempt->changes.end() || found->key != key) continue;
    auto concealed = std::make_shared<Attempt>(*attempt);
    concealed->changes[found - attempt->changes.begin()] = {found->key, AsSecret(found->before),
                                                            AsSecret(found->after)};
    attempt = std::move(concealed);
  }
}

// The two kinds are counted apart, so that a run of bad edits pushes out no way back.
void History::Trim(const HistoryLimits& limits) {
  size_t applied = 0;
  size_t others = 0;
  size_t bytes = 0;
  std::deque<AttemptPtr> kept;
  for (auto attempt = attempts_.rbegin(); attempt != attempts_.rend(); ++attempt) {
    bool keep = false;
    if ((*attempt)->outcome == Attempt::Outcome::kApplied) {
      bytes += ReplacedBytes(**attempt);
      keep = ++applied == 1 || (applied <= limits.attempts && bytes <= limits.bytes);
    } else {
      keep = ++others <= limits.attempts;
    }
    if (keep) kept.push_front(*attempt);
  }
  attempts_ = std::move(kept);
}

}  // namespace hotconf
