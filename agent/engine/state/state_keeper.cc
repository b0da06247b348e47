#include "agent/engine/state/state_keeper.h"

#include <chrono>
#include <utility>

namespace hotconf {

StateKeeper::StateKeeper(Loop& loop, Logger logger, StateDir* folder, std::function<void()> changed)
    : logger_(logger),
      folder_(folder),
      changed_(std::move(changed)),
      writer_(loop, Backoff(std::chrono::milliseconds(250), std::chrono::seconds(10)),
              [this](const Result<void>& outcome) { OnOutcome(outcome); }) {
  if (!enabled()) return;
  saved_generation_ = 0;
  FoundState found = folder_->TakeFound();
  unsaved_ = found.unsaved;
  damage_ = found.damage;
  damage_acknowledged_ = damage_ && found.saved && found.saved->damage_acknowledged;
  if (damage_ && !damage_acknowledged_) {
    logger_.Error("saved state has been lost", {{"error", damage_->ToString()}});
  }
  if (found.saved) restored_ = std::make_shared<const SavedState>(*std::move(found.saved));
}

void StateKeeper::ReportLoss(Error loss) {
  logger_.Error("a rollback has been lost", {{"error", loss.ToString()}});
  losses_.push_back(std::move(loss));
}

void StateKeeper::AcknowledgeDamage() {
  losses_.clear();
  damage_acknowledged_ = damage_.has_value();
}

void StateKeeper::Save(SavedState state, RulesPtr rules, bool persist_secrets) {
  restored_.reset();
  unsaved_.reset();
  state.damage_acknowledged = damage_acknowledged_;
  rollouts_ = state.rollouts;
  const auto shared = std::make_shared<const SavedState>(std::move(state));
  writer_.Write([shared, by = std::move(rules), persist_secrets,
                 &folder = *folder_] { return folder.Save(*shared, by, persist_secrets); },
                [this, generation = shared->generation] { saved_generation_ = generation; });
}

Errors StateKeeper::Problems() const {
  Errors problems = losses_;
  if (damage_ && !damage_acknowledged_) problems.push_back(*damage_);
  if (!writer_.outcome().ok()) problems.push_back(writer_.outcome().error());
  return problems;
}

void StateKeeper::OnOutcome(const Result<void>& outcome) {
  const bool was_failing = std::exchange(failing_, !outcome.ok());
  if (was_failing && !failing_) logger_.Info("the state is being saved again");
  if (!was_failing && failing_) {
    logger_.Error("cannot save the state", {{"error", outcome.error().ToString()}});
  }
  changed_();
}

}  // namespace hotconf
