#include "agent/engine/state/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace hotconf {
namespace {

constexpr std::string_view kWithheldReason =
    "the reason is not shown, as it may quote what has become secret";

bool MayQuote(const Error& error, const Attempt& attempt, const Secrecy& is_secret) {
  if (error.key.empty() || error.code == ErrorCode::kLimit) return false;
  if (error.origin) return is_secret(error.key, error.origin.get());
  // A restored error has only its text, which may fit the objects of several sources.
  return is_secret(error.key, nullptr) ||
         std::ranges::any_of(attempt.objects, [&](const Origin& origin) {
           return origin.object.ToString() == error.source && is_secret(error.key, &origin);
         });
}

// The texts that a value keeps in memory, each once.
std::set<const std::string*> TextsOf(const ValuePtr& value) {
  if (!value) return {};
  std::set<const std::string*> texts = {value->bytes.get()};
  const auto add = [&texts](const Entry& entry) {
    texts.insert({entry.bytes.get(), entry.packed().get()});
  };
  if (value->entry) add(*value->entry);
  for (const EntryPtr& entry : value->overridden) add(*entry);
  texts.erase(nullptr);
  return texts;
}

size_t ReplacedBytes(const Attempt& attempt) {
  // What keeping a value takes beside its key and text: the change, the value, its entry and
  // hashes.
  constexpr size_t kOverhead = 700;
  size_t bytes = 0;
  for (const Change& change : attempt.changes) {
    bytes += kOverhead + change.key.size();
    const std::set<const std::string*> still_used = TextsOf(change.after);
    for (const std::string* text : TextsOf(change.before)) {
      if (!still_used.contains(text)) bytes += text->size();
    }
  }
  return bytes;
}

bool IsApplied(const AttemptPtr& attempt) { return attempt->outcome == Attempt::Outcome::kApplied; }

}  // namespace

std::string_view TriggerName(Trigger trigger) {
  constexpr std::array kNames = {"start",  "change",  "reload",  "rollback",
                                 "resume", "release", "template"};
  return kNames.at(static_cast<size_t>(trigger));
}

std::string_view OutcomeName(Attempt::Outcome outcome) {
  constexpr std::array kNames = {"applied", "held", "rejected", "refused", "undone", "failed"};
  return kNames.at(static_cast<size_t>(outcome));
}

bool Exposes(const ValuePtr& value, const Secrecy& is_secret) {
  if (!value || value->secret || value->form.is_empty_mapping()) return false;
  const auto secret_part = [&](const EntryPtr& part) {
    return is_secret(value->key, part->origin.get());
  };
  return is_secret(value->key, value->entry ? value->entry->origin.get() : nullptr) ||
         std::ranges::any_of(value->patched, secret_part);
}

History::History(const std::deque<AttemptPtr>& attempts) {
  for (const AttemptPtr& attempt : attempts) Append(attempt);
}

void History::Add(Attempt attempt, const HistoryLimits& limits) {
  const AttemptPtr added = std::make_shared<const Attempt>(std::move(attempt));
  Append(added);
  std::set<std::string_view> newly_secret;
  for (const Change& change : added->changes) {
    if (change.after && change.after->secret && (!change.before || !change.before->secret)) {
      newly_secret.insert(change.key);
    }
  }
  if (!newly_secret.empty()) {
    Conceal([&](std::string_view key, const Origin*) { return newly_secret.contains(key); });
  }
  Trim(limits);
}

uint64_t History::GenerationBefore(uint64_t generation) const {
  const auto made = std::ranges::find_if(attempts_, [generation](const AttemptPtr& attempt) {
    return IsApplied(attempt) && attempt->generation == generation;
  });
  const uint64_t step = 1 + (made != attempts_.end() ? (*made)->skipped : 0);
  return generation > step ? generation - step : generation;
}

Result<std::vector<ValuePtr>> History::ValuesAt(uint64_t generation,
                                                const Snapshot& current) const {
  Values values = AllValues(current);
  uint64_t reached = current.generation;
  for (auto attempt = attempts_.rbegin(); attempt != attempts_.rend(); ++attempt) {
    if (reached == generation) break;
    if (!IsApplied(*attempt)) continue;
    if (reached <= 1 + (*attempt)->skipped) break;
    Undo((*attempt)->changes, values);
    reached -= 1 + (*attempt)->skipped;
  }
  if (reached == generation && generation > 0) return values.items();
  return Error{fmt::format("generation {} is not in the history, which goes from {} to {}",
                           generation, reached, current.generation),
               ErrorCode::kNotFound};
}

void History::Append(AttemptPtr attempt) {
  if (IsApplied(attempt)) {
    ++applied_;
    replaced_bytes_ += ReplacedBytes(*attempt);
  }
  attempts_.push_back(std::move(attempt));
}

void History::Conceal(const Secrecy& is_secret) {
  const auto exposes = [&is_secret](const Change& change) {
    return Exposes(change.before, is_secret) || Exposes(change.after, is_secret);
  };
  // A program's words name no key, and may quote any value.
  const bool any_exposed = std::ranges::any_of(attempts_, [&](const AttemptPtr& attempt) {
    return std::ranges::any_of(attempt->changes, exposes);
  });
  for (AttemptPtr& attempt : attempts_) {
    const bool of_output = !attempt->output.empty();
    const auto may_quote = [&](const Error& error) {
      return of_output ? any_exposed : MayQuote(error, *attempt, is_secret);
    };
    if (std::ranges::none_of(attempt->changes, exposes) &&
        std::ranges::none_of(attempt->errors, may_quote)) {
      continue;
    }
    auto concealed = std::make_shared<Attempt>(*attempt);
    for (Change& change : concealed->changes) {
      if (exposes(change)) change = {change.key, AsSecret(change.before), AsSecret(change.after)};
    }
    for (Error& error : concealed->errors) {
      if (may_quote(error)) error.message = of_output ? kWithheldReason : kSecretFault;
    }
    attempt = std::move(concealed);
  }
}

// The two kinds are counted apart, so that a run of bad edits pushes out no way back.
void History::Trim(const HistoryLimits& limits) {
  while (applied_ > 1 && (applied_ > limits.attempts || replaced_bytes_ > limits.bytes)) {
    const auto oldest = std::ranges::find_if(attempts_, IsApplied);
    --applied_;
    replaced_bytes_ -= ReplacedBytes(**oldest);
    attempts_.erase(oldest);
  }
  while (attempts_.size() - applied_ > limits.attempts) {
    attempts_.erase(std::ranges::find_if_not(attempts_, IsApplied));
  }
}

}  // namespace hotconf
