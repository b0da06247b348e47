#include "agent/roles/outputs/role/child_link.h"

#include <utility>

#include "agent/roles/outputs/delivery/facts.h"

namespace hotconf::outputs {

ChildLink::ChildLink(child::Supervisor& program, const Settings& settings,
                     const delivery::Delivery& delivery, std::function<void(delivery::Event)> tell)
    : program_(program),
      settings_(settings),
      delivery_(delivery),
      tell_(std::move(tell)),
      supplier_(std::make_shared<const child::Supplier>(
          child::Supplier{.inputs = [this] { return inputs(); },
                          .on_restart = [this] { tell_(delivery::Restarting{}); },
                          .on_death = [this](const std::string& how) { return OnDeath(how); },
                          .on_last_death = [this] { OnLastDeath(); }})),
      changed_at_(program.life().starts) {
  program.Attach(supplier_);
}

void ChildLink::NoteChange(delivery::Purpose purpose) {
  changed_at_ = program_.life().starts;
  if (purpose == delivery::Purpose::kDeliver || purpose == delivery::Purpose::kRestore) {
    const bool unseen = settings_.variables && !program_.has_variables();
    if (!LiveIsOnTrial(delivery_.record)) {
      overtaken_at_ = 0;
    } else if (!unseen) {
      overtaken_at_ = changed_at_;
    }
  }
}

bool ChildLink::ProgramIsCurrent() const {
  return settings_.variables ? program_.has_variables() : program_.life().starts > changed_at_;
}

delivery::Finished::Result ChildLink::Place(const delivery::Job& job, const ContentPtr& content) {
  if (job.task == delivery::Task::kKeep) return delivery::Done{};  // The catalog keeps it.
  if (job.task == delivery::Task::kSweep) return delivery::Swept{};
  if (!content) return delivery::Failed{"the variables to go back to are gone"};
  if (job.task == delivery::Task::kStage) return delivery::Staged{content->digest != placed_};
  child::Variables variables;
  for (const folder::File& file : content->files) variables[file.name] = *file.bytes;
  program_.SetVariables(std::move(variables));
  placed_ = content->digest;
  return delivery::Swapped{};
}

child::Inputs ChildLink::inputs() const {
  const delivery::Progress& progress = delivery_.progress;
  // Those that a rollback cannot reach are the only ones that there are to start with.
  const bool rejected = progress.diverged && !(progress.offer && progress.offer->out_of_reach);
  // The delivery leaves its files alone until its restart has ended.
  if (settings_.restarts_child() && RunningJob(delivery_, delivery::Task::kRestart) != nullptr &&
      !rejected) {
    return child::Inputs::kSettled;
  }
  const OutputStatus status = StatusOf(delivery_);
  const bool first = program_.life().starts == 0;
  if (offer_expected_ || (first && !status.has_files) || rejected ||
      OwedFrom(delivery_, delivery::Purpose::kPutBack) ||
      OwedFrom(delivery_, delivery::Purpose::kRestore) ||
      RunningJob(delivery_, delivery::Task::kSwap) != nullptr) {
    return child::Inputs::kUnfit;
  }
  return status.placing ? child::Inputs::kChanging : child::Inputs::kSettled;
}

bool ChildLink::OnDeath(const std::string& how) {
  // It may have died of that content, so the newer gets a start of its own before it is blamed.
  if (overtaken_at_ == program_.life().starts && !LiveIsAcknowledged(delivery_)) return true;
  // A program may read its files at any time, but variables only as it starts.
  if (settings_.variables && !program_.has_variables()) return false;
  const bool undoable = LiveIsOnTrial(delivery_.record) && CanRestore(delivery_);
  if (undoable) tell_(delivery::Died{how});
  return undoable;
}

// The earlier content has done no better than what was undone, so the next run tries that again.
void ChildLink::OnLastDeath() {
  const std::optional<delivery::Rejection> obstacle = Obstacle(delivery_);
  if (!obstacle || obstacle->gate != delivery::Gate::kVerify || LiveIsAcknowledged(delivery_)) {
    return;
  }
  tell_(delivery::Stop{});
  tell_(delivery::Retry{});
}

}  // namespace hotconf::outputs
