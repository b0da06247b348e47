#include "agent/roles/reloader/role/reporter.h"

#include <fmt/core.h>

#include <utility>

#include "base/core/text.h"

namespace hotconf::reloader {
namespace {

using Counter = Tally::Counter;

bool IsNews(std::map<WorkloadKey, ShortDigest>& told, const Workload& workload,
            std::string_view text) {
  const ShortDigest digest = ShortDigestOf(workload.self.uid + std::string(text));
  return std::exchange(told[workload.self.key], digest) != digest;
}

std::string CausesOf(const Plan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.causes.size());
  for (const Cause& cause : plan.causes) names.push_back(cause.source.ToString());
  return names.empty() ? "its sources" : Join(names, ", ");
}

std::string AimOf(const Plan& plan) {
  if (plan.step == Step::kPause) return "pause it";
  if (plan.step == Step::kResume) return "end its pause";
  return "restart it for a change of " + CausesOf(plan);
}

}  // namespace

Reporter::Reporter(kube::Client& client, net::HttpClient& http, Log& log,
                   const RoleOptions& options, Tally& tally)
    : logger_(log.Get("reloader")),
      options_(options),
      tally_(tally),
      events_(client, log, kube::EventGroup::kCore),
      notifier_(client.loop(), http, logger_) {}

void Reporter::SourceChanged(SourceKind kind, const Content* before, const Content* after,
                             bool selected) {
  const char* type = before == nullptr ? "add" : after == nullptr ? "delete" : "update";
  Metrics::Labels labels = {{"event_type", type}, {"resource_type", std::string(ResourceOf(kind))}};
  tally_.Count(Counter::kEventsReceived, labels);
  labels.emplace_back("result", selected ? "success" : "skipped");
  tally_.Count(Counter::kEventsProcessed, labels);

  const bool counts = before == nullptr  ? options_.settings.reload_on_create
                      : after == nullptr ? options_.settings.reload_on_delete
                                         : before->digest != after->digest;
  if (selected && counts && !options_.webhook_url.empty())
    notifier_.CallWebhook(options_.webhook_url);
}

void Reporter::Decided(const Workload& workload, const Plan& plan) {
  if (plan.notices.empty()) {
    if (!plan.memo.owed_since) notices_.erase(workload.self.key);
    return;
  }
  std::string all = plan.occasion;
  for (const Notice& notice : plan.notices) all += notice.text;
  if (!IsNews(notices_, workload, all)) return;
  for (const Notice& notice : plan.notices) {
    const bool held = notice.kind == Notice::Kind::kHeld;
    const bool refused = notice.kind == Notice::Kind::kRefused;
    Tell(workload, !held,
         held      ? "ReloadHeld"
         : refused ? "ReloadRefused"
                   : "ReloadFail",
         notice.text);
    tally_.Count(Counter::kSkipped, {{"reason", held      ? "held"
                                                : refused ? "refused"
                                                          : "bad_annotation"}});
  }
}

void Reporter::Acted(const Workload& workload, const Plan& plan, const Outcome& outcome,
                     Duration took) {
  const WorkloadKey& key = workload.self.key;
  if (outcome.kind == Outcome::Kind::kOvertaken) return;
  const bool done = outcome.kind == Outcome::Kind::kDone;
  const bool restarting = plan.step != Step::kPause && plan.step != Step::kResume;
  if (failures_.contains(key)) tally_.Count(Counter::kRetries);
  if (restarting) CountRestart(key, done, took);
  if (!done) {
    tally_.Count(Counter::kErrors, {{"type", "update_workload"}});
    const std::string text =
        fmt::format("cannot {}, and will try again: {}", AimOf(plan), outcome.error);
    if (IsNews(failures_, workload, text)) Tell(workload, /*is_fault=*/true, "ReloadFail", text);
    return;
  }
  failures_.erase(key);
  if (plan.pause) logger_.Info("a pause has begun", {{"workload", key.ToString()}});
  if (plan.resume) logger_.Info("a pause has ended", {{"workload", key.ToString()}});
  if (!restarting) return;
  const std::string text = fmt::format("Reloaded {} {} in namespace {}, for a change of {}",
                                       ApiOf(key.kind).name, key.name, key.ns, CausesOf(plan));
  Tell(workload, /*is_fault=*/false, "Reloaded", text);
  notifier_.Alert(options_.alerts, text);
}

void Reporter::CountRestart(const WorkloadKey& workload, bool success, Duration took) {
  const std::string kind(ApiOf(workload.kind).name);
  const char* truth = success ? "true" : "false";
  tally_.Count(Counter::kReloads, {{"success", truth}});
  if (options_.counts_by_namespace) {
    tally_.Count(Counter::kReloadsByNamespace, {{"namespace", workload.ns}, {"success", truth}});
  }
  tally_.Count(Counter::kMatched, {{"kind", kind}});
  tally_.Count(Counter::kActions,
               {{"result", success ? "success" : "error"}, {"workload_kind", kind}});
  tally_.Time(Tally::Timing::kAction, took, {{"workload_kind", kind}});
}

void Reporter::Forget(const WorkloadKey& workload) {
  notices_.erase(workload);
  failures_.erase(workload);
}

void Reporter::Tell(const Workload& workload, bool is_fault, std::string_view reason,
                    const std::string& text) {
  const WorkloadKey& key = workload.self.key;
  const kube::ObjectReference object{.kind = std::string(ApiOf(key.kind).name),
                                     .ns = key.ns,
                                     .name = key.name,
                                     .uid = workload.self.uid,
                                     .version = std::to_string(workload.revision),
                                     .api_version = std::string(ApiOf(key.kind).api_version)};
  if (is_fault) {
    logger_.Warn(reason, {{"workload", key.ToString()}, {"detail", text}});
    events_.Warn(object, reason, text);
  } else {
    logger_.Info(reason, {{"workload", key.ToString()}, {"detail", text}});
    events_.Inform(object, reason, text);
  }
}

}  // namespace hotconf::reloader
