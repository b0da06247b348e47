#include "agent/roles/outputs/role/program_link.h"

#include <chrono>
#include <utility>

#include "agent/roles/outputs/role/quotable.h"
#include "base/core/hash.h"
#include "base/core/replace.h"

namespace hotconf::outputs {
namespace {

using Ending = action::Outcome::Kind;

delivery::Finished::Result ResultOf(const action::Outcome& outcome) {
  if (outcome.kind == Ending::kNotMade) return delivery::Failed{outcome.message};
  return delivery::Answered{outcome.ok(), outcome.kind <= Ending::kRefused, outcome.message,
                            outcome.pause};
}

void Count(const action::Outcome& outcome, CallCounts& counts) {
  ++(outcome.ok()                          ? counts.accepted
     : outcome.kind == Ending::kRefused    ? counts.refused
     : outcome.kind == Ending::kUnanswered ? counts.timed_out
                                           : counts.unreachable);
  if (outcome.status != 0) ++counts.by_status[outcome.status];
}

}  // namespace

ProgramLink::ProgramLink(const Host& host, const Settings& settings, const Catalog& catalog,
                         Logger logger, std::function<bool()> child_is_current)
    : settings_(settings),
      catalog_(catalog),
      logger_(logger),
      child_is_current_(std::move(child_is_current)),
      signaller_(host.loop),
      clients_{host.loop, signaller_, host.http, host.kube, host.child} {
  if (settings.check) check_.emplace(clients_, settings.check->action);
  for (const action::Target& target : settings.notify)
    targets_.emplace_back(clients_, target.action);
  if (settings.restart) restart_.emplace(clients_, settings.restart->action);
  if (settings.verify) {
    probe_before_.emplace(clients_, settings.verify->probe);
    probe_.emplace(clients_, settings.verify->probe);
  }
}

void ProgramLink::Check(const delivery::Job& job, const std::filesystem::path& staged,
                        const Done& done) {
  action::CallContext context = CheckContextOf(job);
  if (!staged.empty()) context.directory = staged;
  Run(check_.value(), job.id, context, [this, staged, done](action::Outcome outcome) {
    outcome.message =
        (outcome.kind == Ending::kNotMade ? "check: " : check_->action.Label() + " ") +
        outcome.message;
    // The set's passing name would make each message differ, and soon points at nothing.
    if (!staged.empty())
      outcome.message = ReplaceAll(outcome.message, "/" + staged.filename().native(), "");
    done(ResultOf(outcome));
  });
}

void ProgramLink::Call(const delivery::Job& job, const Done& done) {
  CheckAndCall(targets_[job.target], job, ContextOf(job), done);
}

void ProgramLink::Restart(const delivery::Job& job, const delivery::Record& record,
                          const Done& done) {
  action::CallContext context = ContextOf(job);
  context.digest = SharedDigest(job, record);
  CheckAndCall(restart_.value(), job, std::move(context), done);
}

void ProgramLink::Probe(const delivery::Job& job, const delivery::Record& record,
                        const Done& done) {
  const bool of_survival = settings_.verify.value().probe.ForChild();
  if (job.task == delivery::Task::kProbeBefore && (of_survival || settings_.tells_child())) {
    // A child that is yet to start was as healthy as an earlier run found it.
    if (clients_.child->life().starts == 0) {
      return done(delivery::Answered{record.fallback && record.fallback->verified});
    }
    // This must not wait for the child, which may be waiting for these files.
    if (of_survival) return done(delivery::Answered{true});
  }
  std::vector<std::string> marks = {job.mark};
  // A probe that must name a mark shows health by any that the program may have.
  if (job.mark.empty() && settings_.verify.value().probe.SendsMark()) {
    marks = {job.version.value_or(delivery::Version{}).mark};
    if (record.fallback && record.fallback->mark != marks.front())
      marks.push_back(record.fallback->mark);
  }
  ProbeFor(job.task == delivery::Task::kProbe ? probe_.value() : probe_before_.value(), job,
           std::move(marks), done);
}

void ProgramLink::ProbeFor(Lane& lane, const delivery::Job& job, std::vector<std::string> marks,
                           const Done& done) {
  action::CallContext context = ContextOf(job);
  context.mark = std::move(marks.back());
  marks.pop_back();
  const bool unmarked = settings_.uses_mark() && job.mark.empty();
  Run(lane, job.id, context,
      [this, &lane, job, marks, unmarked, done](const action::Outcome& outcome) {
        if (outcome.kind == Ending::kRefused && !marks.empty())
          return ProbeFor(lane, job, marks, done);
        // Files from before hotconf have no place for a mark.
        done(unmarked && outcome.status == 404 ? delivery::Answered{true} : ResultOf(outcome));
      });
}

void ProgramLink::CancelOthers(const delivery::Delivery& delivery) {
  for (std::optional<Lane>* lane : {&check_, &probe_before_, &probe_}) {
    if (!*lane || (*lane)->job == 0 || Awaits(delivery, (*lane)->job)) continue;
    (*lane)->runner.Cancel();
    (*lane)->job = 0;
  }
}

void ProgramLink::AddCounts(OutputStatus& status) const {
  for (size_t target = 0; target < targets_.size(); ++target) {
    status.notify[target].counts = targets_[target].counts;
  }
  if (restart_) status.restart.value().counts = restart_->counts;
}

action::CallContext ProgramLink::ContextOf(const delivery::Job& job) const {
  return {.output = settings_.name,
          .directory = settings_.directory(),
          .generation = job.version ? job.version->generation : 0,
          .secrets =
              [this, lags = may_lag_ && !catalog_.acknowledged() && catalog_.HasSecrets()] {
                return lags ? std::nullopt : QuotableSecrets(settings_, catalog_, catalog_.InUse());
              },
          .child_is_current = child_is_current_};
}

// A check has only the files, and of those that are watched, the newest.
action::CallContext ProgramLink::CheckContextOf(const delivery::Job& job) const {
  action::CallContext context = ContextOf(job);
  context.secrets = [this] { return QuotableSecrets(settings_, catalog_, {catalog_.Newest()}); };
  return context;
}

void ProgramLink::Run(Lane& lane, delivery::JobId job, const action::CallContext& context,
                      action::ActionRunner::Done done) {
  lane.job = job;
  lane.runner.Start(context, [&lane, then = std::move(done)](const action::Outcome& outcome) {
    lane.job = 0;
    then(outcome);
  });
}

void ProgramLink::CheckAndCall(Lane& lane, const delivery::Job& job, action::CallContext context,
                               const Done& done) {
  if (!job.check_first) return RunCall(lane, job, std::move(context), done);
  const action::Action& check = check_.value().action;
  action::ActionRunner& runner =
      lane.own_check ? *lane.own_check : lane.own_check.emplace(clients_, check);
  runner.Start(CheckContextOf(job),
               [this, &lane, &check, job, context, done](const action::Outcome& outcome) {
                 if (outcome.ok()) return RunCall(lane, job, context, done);
                 done(delivery::Failed{"not tried while " + check.Label() + " " + outcome.message});
               });
}

void ProgramLink::RunCall(Lane& lane, const delivery::Job& job, action::CallContext context,
                          const Done& done) {
  context.timeout = job.timeout;
  const auto began = std::chrono::steady_clock::now();
  Run(lane, job.id, context,
      [this, &lane, began, generation = context.generation, done](const action::Outcome& outcome) {
        if (outcome.needless) return done(ResultOf(outcome));
        lane.counts.last_duration = std::chrono::steady_clock::now() - began;
        Count(outcome, lane.counts);
        if (outcome.ok()) lane.counts.last_accepted = WallNow();
        if (!outcome.ok() && std::exchange(lane.failed_generation, generation) != generation) {
          ++lane.counts.delayed;
        }
        const bool repeated = std::exchange(lane.logged, outcome.message) == outcome.message;
        if (outcome.ok()) {
          logger_.Info("call accepted", {{"output", settings_.name},
                                         {"target", lane.action.Label()},
                                         {"generation", generation}});
        } else if (!repeated) {
          logger_.Warn("call failed", {{"output", settings_.name},
                                       {"error", lane.action.Label() + ": " + outcome.message}});
        }
        done(ResultOf(outcome));
      });
}

// Of the values that the restart is for. The same on every agent, yet no test of a guess at a
// secret for one who can only read the workload: a secret is keyed with its object's random UID, or
// failing that with our own key.
std::string ProgramLink::SharedDigest(const delivery::Job& job,
                                      const delivery::Record& record) const {
  const Catalog::Item* item = catalog_.Find(job.version.value());
  Digest digest;
  for (const auto& [key, running] : record.running) {
    if (!running.empty() || item == nullptr) continue;
    const auto used = item->content->used.find(key);
    const Value* value = used != item->content->used.end() ? used->second.get() : nullptr;
    if (value == nullptr || (!value->secret && value->readers().everyone)) {
      digest.Add(key).Add(value == nullptr ? "" : value->hash.hex());
    } else {
      const std::string uid = value->entry ? value->entry->origin->uid : "";
      digest.Add(key).Add(HmacSha256(uid.empty() ? catalog_.key() : uid, value->hash.hex()));
    }
  }
  return digest.Finish();
}

}  // namespace hotconf::outputs
