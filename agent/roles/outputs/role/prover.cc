#include "agent/roles/outputs/role/prover.h"

#include <utility>

namespace hotconf::outputs {

Prover::Prover(const notify::Means& means, const notify::VerifyOptions& options, bool can_restore,
               Record& record, Hooks hooks)
    : can_restore_(can_restore),
      record_(record),
      hooks_(std::move(hooks)),
      baseline_(means, options.probe),
      verifier_(means, options) {}

void Prover::Adopt(Version kept) {
  record_.verified = kept.id;
  fallback_ = std::move(kept);
}

void Prover::Prepare(const Version& next, const std::optional<Version>& delivered,
                     const notify::Occasion& occasion, const std::function<void()>& go) {
  // During a trial, ill health may be the last change's doing, and must not excuse this one.
  healthy_before_ = record_.on_trial;
  if (next.id == record_.verified || (record_.on_trial && (fallback_ || !delivered))) return go();
  baseline_.Start(occasion, [this, delivered, go](const notify::Outcome& outcome) {
    if (outcome.ok()) {
      healthy_before_ = record_.on_trial = true;
      // Something to go back to, if changes have so far come too fast for any to be verified.
      if (!fallback_ && delivered) Accept(*delivered);
    }
    go();
  });
}

void Prover::OnPlaced(const Version& live, bool changed) {
  const bool first = live_.content == nullptr;
  const bool other = std::exchange(live_, live).id != live.id;
  if (other) record_.on_trial = std::exchange(healthy_before_, std::nullopt).value_or(false);
  if (changed) {
    verifier_.Cancel();
    stage_ = Stage::kOwed;
    error_.clear();
  } else if (first && live.id == record_.verified && !record_.on_trial) {
    stage_ = Stage::kProven;
  }
  if (fallback_ && fallback_->id == live.id) fallback_ = live;
}

void Prover::Pump(Progress progress, const notify::Occasion& occasion) {
  const Stage next = progress == Progress::kDelivered ? Stage::kProbing : Stage::kEarly;
  if (progress == Progress::kUntold || stage_ >= next) return;
  if (fallback_ && live_.id == record_.undone) return;  // It is on its way out.
  stage_ = next;
  error_.clear();
  Probe(occasion);
}

void Prover::Probe(const notify::Occasion& occasion) {
  verifier_.Start(occasion, [this, occasion](const Result<void>& result) {
    Judge(result, occasion);
    hooks_.changed();
  });
}

void Prover::Judge(const Result<void>& result, const notify::Occasion& occasion) {
  if (result.ok()) {
    error_.clear();
    if (stage_ != Stage::kProbing) return;
    stage_ = Stage::kProven;
    record_.on_trial = false;
    return Accept(live_);
  }
  const std::string why = result.error().message;
  const bool guilty = record_.on_trial && live_.id != record_.verified;
  if (guilty && fallback_) {
    record_.undone = live_.id;
    record_.undone_because = why;
    stage_ = Stage::kOwed;
  } else {
    record_.on_trial = false;
    error_ = why;
    Probe(occasion);
  }
  if (guilty) hooks_.convicted(Version(live_), why);
}

void Prover::Accept(const Version& version) {
  if (record_.verified != version.id) record_.verified_generation = version.generation;
  record_.verified = version.id;
  if (!can_restore_ || (fallback_ && fallback_->id == version.id)) return;
  fallback_ = version;
  hooks_.verified(version);
}

}  // namespace hotconf::outputs
