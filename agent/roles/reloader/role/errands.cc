#include "agent/roles/reloader/role/errands.h"

#include <algorithm>
#include <utility>

namespace hotconf::reloader {
namespace {

constexpr size_t kMaxRunning = 32;

}  // namespace

struct Errands::Errand {
  using Clock = std::chrono::steady_clock;

  const WorkloadKey& key() const { return workload->self.key; }

  WorkloadPtr workload;
  Serial listed = 0;
  bool replacing = false;  // It goes on from where a Job's replacement was cut short.
  Clock::time_point since = Clock::now();
  std::unique_ptr<Inquiry> inquiry;
  Plan plan;
  std::unique_ptr<Action> action;
};

Errands::Errands(Parts parts, Handlers handlers)
    : parts_(parts), handlers_(std::move(handlers)), begin_(parts.writer.client().loop()) {}

Errands::~Errands() = default;

Errands::ErrandPtr Errands::MakeErrand(const WorkloadPtr& workload, Serial listed) {
  auto errand = std::make_unique<Errand>(Errand{.workload = workload, .listed = listed});
  errand->inquiry = std::make_unique<Inquiry>(parts_.writer.client(), parts_.settings,
                                              parts_.sources, readings_, *workload);
  return errand;
}

void Errands::Consider(const WorkloadPtr& workload, Serial listed) {
  const Record* record = parts_.ledger.Find(workload->self.key);
  if (record == nullptr && !IsOfInterest(*workload, parts_.settings)) return;
  ErrandPtr errand = MakeErrand(workload, listed);
  // While the old Job is there and is not being deleted, nothing has been done that must go on.
  errand->replacing = record != nullptr && !record->successor.empty() &&
                      record->uid == workload->self.uid && workload->deleting;
  if (!errand->replacing) {
    MakePlan(*errand);
    if (!errand->plan.question && errand->plan.step == Step::kNone) return Adopt(*errand);
    errand->plan = {};
  }
  Enqueue(std::move(errand));
}

void Errands::ConsiderGone(const std::string& scope,
                           const std::function<bool(const WorkloadKey&)>& exists) {
  readings_.Forget();
  std::erase_if(memories_, [&](const auto& memory) {
    const WorkloadKey& key = memory.first;
    const bool gone = Covers(scope, key.ns) && !exists(key) && parts_.ledger.Find(key) == nullptr;
    if (gone) parts_.reporter.Forget(key);
    return gone;
  });
  for (const WorkloadKey& key : parts_.ledger.WorkloadsIn(scope)) {
    if (exists(key)) continue;
    const Record& record = *parts_.ledger.Find(key);
    if (record.successor.empty()) {
      parts_.ledger.Put(key, std::nullopt);
      continue;
    }
    ErrandPtr errand =
        MakeErrand(std::make_shared<const Workload>(Workload{.self = {key, record.uid}}), 0);
    errand->replacing = true;
    Enqueue(std::move(errand));
  }
}

void Errands::Drain() {
  draining_ = true;
  for (std::deque<ErrandPtr>* queue : {&fresh_, &retries_}) {
    for (const ErrandPtr& errand : std::exchange(*queue, {})) busy_.erase(errand->key());
  }
}

void Errands::Enqueue(ErrandPtr errand) {
  if (draining_) return;
  parts_.tally.Count(Tally::Counter::kQueued);
  busy_.insert(errand->key());
  std::deque<ErrandPtr>& queue = memories_[errand->key()].failed ? retries_ : fresh_;
  queue.push_back(std::move(errand));
  begin_.Start({}, [this] { BeginNext(); });
}

void Errands::BeginNext() {
  while (true) {
    std::deque<ErrandPtr>& queue = fresh_.empty() ? retries_ : fresh_;
    if (queue.empty() || running_.size() >= (fresh_.empty() ? kMaxRunning / 2 : kMaxRunning))
      return;
    Errand& errand = *queue.front();
    running_[errand.key()] = std::move(queue.front());
    queue.pop_front();
    parts_.tally.Time(Tally::Timing::kQueue, Errand::Clock::now() - errand.since);
    if (errand.replacing) {
      errand.plan.step = Step::kReplaceJob;
      Act(errand);
    } else {
      Advance(errand);
    }
  }
}

// On the sources as they are at this moment, however long the errand has waited.
void Errands::MakePlan(Errand& errand) {
  const Record* record = parts_.ledger.Find(errand.key());
  const Facts facts{.workload = *errand.workload,
                    .record = record,
                    .memo = memories_[errand.key()].memo,
                    .selected = parts_.sources.Selects(errand.key().ns),
                    .sources = parts_.sources.For(*errand.workload, record),
                    .answers = errand.inquiry->answers(),
                    .listed = errand.listed,
                    .serial = parts_.sources.serial(),
                    .now = WallNow()};
  do {
    errand.plan = Decide(facts, parts_.settings);
  } while (errand.plan.question && errand.inquiry->Recall(*errand.plan.question));
}

void Errands::Adopt(const Errand& errand) {
  const Plan& plan = errand.plan;
  parts_.ledger.Put(errand.key(), plan.record);
  memories_[errand.key()].memo = plan.memo;
  parts_.reporter.Decided(*errand.workload, plan);
  if (plan.wake) handlers_.look_again(errand.key().ns, plan.wake);
  if (plan.waiting) handlers_.look_again(errand.key().ns, std::nullopt);
}

void Errands::Advance(Errand& errand) {
  MakePlan(errand);
  if (errand.plan.question) {
    return errand.inquiry->Ask(*errand.plan.question, [this, &errand] { Advance(errand); });
  }
  Adopt(errand);
  if (errand.plan.step == Step::kNone) return Finish(errand);
  Act(errand);
}

void Errands::Act(Errand& errand) {
  errand.since = Errand::Clock::now();
  errand.action = std::make_unique<Action>(
      parts_.writer, parts_.ledger, parts_.settings,
      [this, &errand](const Outcome& outcome) { OnOutcome(errand, outcome); });
  if (errand.replacing) return errand.action->CreateSuccessor(errand.key());
  errand.action->Take(*errand.workload, errand.plan);
}

void Errands::OnOutcome(Errand& errand, const Outcome& outcome) {
  const Plan& plan = errand.plan;
  const std::string& ns = errand.key().ns;
  parts_.reporter.Acted(*errand.workload, plan, outcome, Errand::Clock::now() - errand.since);
  Memory& memory = memories_[errand.key()];
  memory.failed = outcome.kind == Outcome::Kind::kFailed;
  if (memory.failed && plan.resume) memory.memo.pause_spent = true;
  if (outcome.kind != Outcome::Kind::kDone || plan.step == Step::kReplaceJob) {
    handlers_.look_again(ns, std::nullopt);
    return Finish(errand);
  }
  const Completion completion = Complete(plan, outcome.patched, SourcesChanged(errand));
  parts_.ledger.Put(errand.key(), completion.record);
  memory.memo = completion.memo;
  if (plan.pause) handlers_.look_again(ns, WallNow());
  Finish(errand);
}

bool Errands::SourcesChanged(const Errand& errand) const {
  return std::ranges::any_of(
      parts_.sources.For(*errand.workload, nullptr), [&](const SourceFacts& source) {
        return source.history.present().serial > errand.plan.memo_afterwards.seen;
      });
}

void Errands::Finish(Errand& errand) {
  busy_.erase(errand.key());
  running_.erase(running_.find(errand.key()));
  begin_.Start({}, [this] { BeginNext(); });
  handlers_.on_finish();
}

}  // namespace hotconf::reloader
