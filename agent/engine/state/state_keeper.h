#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/engine/state/state_dir.h"
#include "base/core/log.h"
#include "base/loop/background_writer.h"
#include "config/verdict.h"

namespace hotconf {

// Restores what an earlier process saved, and saves this one's state off the loop. Loop thread
// only.
class StateKeeper {
 public:
  // Takes what `folder` found. That must outlive it; if it is null, nothing is kept. `changed` is
  // called when saved_generation() or Problems() may have changed.
  StateKeeper(Loop& loop, Logger logger, StateDir* folder, std::function<void()> changed);

  bool enabled() const { return folder_ != nullptr; }
  std::string hash_key() const { return enabled() ? folder_->hash_key() : ""; }
  // What the earlier process left. Null if it left nothing, and from the first Save().
  const std::shared_ptr<const SavedState>& restored() const { return restored_; }
  // Where it had got to since, if it could not save that. Nothing from the first Save().
  const std::optional<UnsavedState>& unsaved() const { return unsaved_; }
  // A rollback that it left is not wholly in force again. That is a problem until ForgetLosses()
  // or AcknowledgeDamage().
  void ReportLoss(Error loss);
  void ForgetLosses() { losses_.clear(); }

  // Requires enabled().
  void Save(SavedState state, RulesPtr rules, bool persist_secrets);
  // As BackgroundWriter::AfterWriting().
  void AfterSaving(BackgroundWriter::Waiter waiter) { writer_.AfterWriting(std::move(waiter)); }
  // Those of the last Save().
  const std::map<std::string, SavedRollout>& rollouts() const { return rollouts_; }
  // Nothing unless enabled().
  std::optional<uint64_t> saved_generation() const { return saved_generation_; }

  // That a state was found damaged, until AcknowledgeDamage(), which the next Save() makes last;
  // and that it cannot be saved.
  Errors Problems() const;
  void AcknowledgeDamage();

 private:
  void OnOutcome(const Result<void>& outcome);

  Logger logger_;
  StateDir* const folder_;
  const std::function<void()> changed_;
  std::shared_ptr<const SavedState> restored_;
  std::optional<UnsavedState> unsaved_;
  Errors losses_;
  std::optional<Error> damage_;  // The folder holds a state that was set aside.
  bool damage_acknowledged_ = false;
  std::map<std::string, SavedRollout> rollouts_;
  std::optional<uint64_t> saved_generation_;
  bool failing_ = false;
  BackgroundWriter writer_;
};

}  // namespace hotconf
