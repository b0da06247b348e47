#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/files.h"
#include "config/diff.h"
#include "config/snapshot.h"

namespace hotconf {

// What calls for a verdict.
enum class Trigger { kStart, kChange, kReload, kRollback, kResume, kRelease, kTemplate };
std::string_view TriggerName(Trigger trigger);

// One try at changing the configuration that had an effect or failed.
struct Attempt {
  enum class Outcome {
    kApplied,   // It made a generation.
    kHeld,      // Valid, but all that it changes waits for a restart.
    kRejected,  // It changed nothing.
    // Of an earlier generation's content, by one output.
    kRefused,
    kUndone,
    kFailed,  // And there was nothing to go back to.
  };

  WallTime time;
  std::string trigger;  // A TriggerName().
  Outcome outcome = Outcome::kApplied;
  uint64_t generation = 0;  // In force afterwards.
  uint64_t skipped = 0;     // The generations just before it, which a full disk has lost.
  std::string digest;
  std::vector<Origin> objects;  // Those that had changed since the attempt before.
  std::vector<Change> changes;  // From the generation before; none for the first.
  std::vector<std::string> held;
  std::string output;
  Errors errors;  // Why it was rejected, or else the faults of the objects that were set aside.
};
using AttemptPtr = std::shared_ptr<const Attempt>;

std::string_view OutcomeName(Attempt::Outcome outcome);

struct HistoryLimits {
  size_t attempts = 50;      // history: of applied attempts, and as many again of the others.
  size_t bytes = 32 * kMiB;  // historyBytes: of the values that are no longer in force.

  bool operator==(const HistoryLimits&) const = default;
};

// Whether what `origin` once gave for a key is secret now. That is null if unknown.
using Secrecy = std::function<bool(std::string_view key, const Origin* origin)>;
// Whether `value`, which may be null, is secret now and not marked so.
bool Exposes(const ValuePtr& value, const Secrecy& is_secret);

// The latest attempts, oldest first. It keeps only what each one changed, and works back to an
// earlier generation from the one in force. A plain value.
class History {
 public:
  History() = default;
  explicit History(const std::deque<AttemptPtr>& attempts);

  // A key that has become secret is from then on secret in the earlier attempts too.
  void Add(Attempt attempt, const HistoryLimits& limits);
  // Hides such values in every attempt, and the errors that may quote them.
  void Conceal(const Secrecy& is_secret);

  const std::deque<AttemptPtr>& attempts() const { return attempts_; }
  // The one that `generation` replaced.
  uint64_t GenerationBefore(uint64_t generation) const;
  // As AllValues(). Fails, saying which generations there are, if `generation` is not one of them.
  Result<std::vector<ValuePtr>> ValuesAt(uint64_t generation, const Snapshot& current) const;

 private:
  void Append(AttemptPtr attempt);
  void Trim(const HistoryLimits& limits);

  std::deque<AttemptPtr> attempts_;
  size_t applied_ = 0;         // How many of them made a generation.
  size_t replaced_bytes_ = 0;  // Of the values that those replaced.
};

}  // namespace hotconf
