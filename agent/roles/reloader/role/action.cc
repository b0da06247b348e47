#include "agent/roles/reloader/role/action.h"

#include <utility>

#include "agent/roles/reloader/decision/edits.h"
#include "base/core/json.h"

namespace hotconf::reloader {
namespace {

// It shares a ConfigMap with other records.
constexpr size_t kMaxSuccessorBytes = 256 * kKiB;

// To a JSON Patch that does not apply, the API server gives only its stock words for a 422.
bool IsFailedTest(const Result<kube::ApiResponse>& answer) {
  return StatusOf(answer) == 422 &&
         answer->body.find("the server rejected our request") != std::string::npos;
}

}  // namespace

Action::Action(Writer& writer, Ledger& ledger, const Settings& settings, Done done)
    : writer_(writer), ledger_(ledger), settings_(settings), done_(std::move(done)) {}

void Action::Take(const Workload& workload, const Plan& plan) {
  if (plan.step != Step::kRunJob && plan.step != Step::kReplaceJob) return Patch(workload, plan);
  call_ = writer_.client().Send(
      {.path = PathOf(workload.self.key)},
      [this, &workload, &plan](const Answer& whole) { MakeJob(workload, plan, whole); });
}

void Action::Patch(const Workload& workload, const Plan& plan) {
  const WorkloadKey& key = TargetOf(workload, plan).key;
  auto on_answer = [this, &workload, &key](const Answer& answer) {
    if (IsFailedTest(answer) || StatusOf(answer) == 404) return Finish({Outcome::Kind::kOvertaken});
    if (kube::FailureOf(answer)) return Fail(answer);
    kube::JsonParser parser;
    const Result<kube::JsonView> json = parser.Parse(answer->body);
    if (!json.ok()) return Fail(json.error());
    const Workload patched = DecodeWorkload(key.kind, *json, settings_);
    Workload now = workload;
    if (key == workload.holder.key) now.pods = patched.pods;
    if (key == workload.self.key) now.restart_at = patched.restart_at;
    Finish({.patched = {now.shape(), patched.revision}});
  };
  call_ = writer_.Send({.method = "PATCH",
                        .path = PathOf(key),
                        .body = PatchFor(workload, plan, settings_),
                        .content_type = "application/json-patch+json"},
                       std::move(on_answer));
}

void Action::MakeJob(const Workload& workload, const Plan& plan, const Answer& whole) {
  if (StatusOf(whole) == 404) return Finish({Outcome::Kind::kOvertaken});
  if (kube::FailureOf(whole)) return Fail(whole);
  kube::JsonParser parser;
  const Result<kube::JsonView> json = parser.Parse(whole->body);
  if (!json.ok()) return Fail(json.error());
  const WorkloadKey& key = workload.self.key;
  const Workload now = DecodeWorkload(key.kind, *json, settings_);
  if (now.self.uid != workload.self.uid || now.generation() != workload.generation() ||
      now.deleting) {
    return Finish({Outcome::Kind::kOvertaken});
  }
  const Result<std::string> job = JobFor(whole->body, workload, plan, settings_);
  if (!job.ok()) return Fail(job.error());

  // A Job is not deleted for a successor that would be refused. Its name is checked last of all.
  const bool replacing = plan.step == Step::kReplaceJob;
  call_ =
      writer_.Send({.method = "POST",
                    .path = PathOf(WorkloadKind::kJob, key.ns) + (replacing ? "?dryRun=All" : ""),
                    .body = *job},
                   [this, &key, replacing, job](const Answer& answer) {
                     const bool exists = StatusOf(answer) == 409 &&
                                         answer->body.find("AlreadyExists") != std::string::npos;
                     if (!exists && kube::FailureOf(answer)) return Fail(answer);
                     if (!replacing) return Finish({});
                     if (!exists) return Finish({Outcome::Kind::kOvertaken});
                     BeginReplacing(key, *job);
                   });
}

void Action::BeginReplacing(const WorkloadKey& job, const std::string& successor) {
  if (successor.size() > kMaxSuccessorBytes) {
    return Fail(Error{"a Job of more than 256 KiB cannot be kept safe while it is replaced"});
  }
  SetSuccessor(job, successor);
  ledger_.Secure(job, lifetime_.Guard([this, job](const Result<void>& stored) {
    if (stored.ok()) return DeleteJob(job);
    SetSuccessor(job, "");
    Fail(Error{"the Job is not deleted until its successor is stored: " + stored.error().message});
  }));
}

void Action::DeleteJob(const WorkloadKey& job) {
  const Json options = {{"propagationPolicy", "Background"},
                        {"preconditions", {{"uid", ledger_.Find(job)->uid}}}};
  call_ = writer_.Send({.method = "DELETE", .path = PathOf(job), .body = DumpJson(options)},
                       [this, job](const Answer& answer) {
                         if (StatusOf(answer) == 409) {  // Another Job has the name by now.
                           ledger_.Put(job, std::nullopt);
                           return Finish({Outcome::Kind::kOvertaken});
                         }
                         if (StatusOf(answer) == 404 || !kube::FailureOf(answer)) {
                           return CreateSuccessor(job);
                         }
                         // Refused, so if it goes after all, that is its owner's wish.
                         if (StatusOf(answer) / 100 == 4) SetSuccessor(job, "");
                         Fail(answer);
                       });
}

void Action::CreateSuccessor(const WorkloadKey& job) {
  call_ = writer_.Send(
      {.method = "POST",
       .path = PathOf(WorkloadKind::kJob, job.ns),
       .body = ledger_.Find(job)->successor},
      [this, job](const Answer& answer) {
        // With a 409, a finalizer is keeping the old one. With a 404, the namespace has gone.
        if (StatusOf(answer) == 409) return Finish({Outcome::Kind::kOvertaken});
        if (StatusOf(answer) != 404 && kube::FailureOf(answer)) return Fail(answer);
        ledger_.Put(job, std::nullopt);
        Finish({StatusOf(answer) == 404 ? Outcome::Kind::kOvertaken : Outcome::Kind::kDone});
      });
}

void Action::SetSuccessor(const WorkloadKey& job, std::string successor) {
  Record record = *ledger_.Find(job);
  record.successor = std::move(successor);
  ledger_.Put(job, record);
}

void Action::Fail(const Answer& answer) {
  Finish({.kind = Outcome::Kind::kFailed, .error = kube::FailureOf(answer)->message});
}

void Action::Finish(const Outcome& outcome) { std::exchange(done_, nullptr)(outcome); }

}  // namespace hotconf::reloader
