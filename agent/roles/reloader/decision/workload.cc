#include "agent/roles/reloader/decision/workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/text.h"

namespace hotconf::reloader {
namespace {

Policy PolicyOf(const Workload& workload, const Settings& settings) {
  const WorkloadKind kind = workload.self.key.kind;
  return ReadPolicy(workload.annotations, workload.pods.annotations,
                    {.can_pause = kind == WorkloadKind::kDeployment,
                     .needs_annotation = kind == WorkloadKind::kCronJob},
                    settings);
}

bool OwnedByCronJob(kube::JsonView metadata) {
  return std::ranges::any_of(metadata["ownerReferences"].Items(), [](kube::JsonView owner) {
    return owner["kind"].Text() == "CronJob";
  });
}

bool HasOldPods(WorkloadKind kind, int64_t generation, kube::JsonView status) {
  const bool daemons = kind == WorkloadKind::kDaemonSet;
  const int64_t pods = status[daemons ? "currentNumberScheduled" : "replicas"].Int();
  const int64_t updated = status[daemons ? "updatedNumberScheduled" : "updatedReplicas"].Int();
  const kube::JsonView observed = status["observedGeneration"];  // Argo's is text.
  const bool is_current =
      observed.Int() == generation || observed.Text() == std::to_string(generation);
  return pods > 0 && (!is_current || updated < pods);
}

}  // namespace

std::string WorkloadKey::ToString() const {
  return fmt::format("{}/{}/{}", ApiOf(kind).name, ns, name);
}

std::optional<WorkloadKey> WorkloadKey::Parse(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, '/');
  const auto* api = std::ranges::find(kWorkloadApis, parts.front(), &WorkloadApi::name);
  if (parts.size() != 3 || api == kWorkloadApis.end()) return std::nullopt;
  return WorkloadKey{std::string(parts[1]), api->kind, std::string(parts[2])};
}

Workload DecodeWorkload(WorkloadKind kind, kube::JsonView object, const Settings& settings) {
  const kube::JsonView metadata = object["metadata"];
  const kube::JsonView spec = object["spec"];
  const kube::JsonView status = object["status"];
  const bool cron = kind == WorkloadKind::kCronJob;
  const WallTime created = ParseTime(metadata["creationTimestamp"].Text()).value_or(WallTime());
  const Edition self{
      {std::string(metadata["namespace"].Text()), kind, std::string(metadata["name"].Text())},
      std::string(metadata["uid"].Text()),
      metadata["generation"].Int()};
  const auto template_edited =
      std::max(LastEdit(metadata, {"spec", "restartAt"}),
               LastEdit(metadata, {"spec", cron ? "jobTemplate" : "template"}));
  Workload workload{
      .self = self,
      .holder = self,
      .revision = RevisionOf(metadata),
      .created = created,
      .edited = LastEdit(metadata).value_or(created),
      .template_edited = template_edited.value_or(created),
      .annotations = RelevantAnnotations(metadata["annotations"], settings.names),
      .pods = DecodePodTemplate((cron ? spec["jobTemplate"]["spec"] : spec)["template"],
                                settings.names),
      .replicas = spec["replicas"].Int(status["desiredNumberScheduled"].Int()),
      .has_old_pods = HasOldPods(kind, self.generation, status),
      .has_ready_pods = status["readyReplicas"].Int() + status["numberReady"].Int() > 0,
      .deleting = metadata["deletionTimestamp"].present(),
      .paused = kind == WorkloadKind::kDeployment && spec["paused"].Bool(),
      .suspended = cron && spec["suspend"].Bool(),
      .scheduled = kind == WorkloadKind::kJob && OwnedByCronJob(metadata),
      .restart_at = std::string(spec["restartAt"].Text())};
  workload.policy = PolicyOf(workload, settings);
  if (const kube::JsonView borrowed = spec["workloadRef"];
      borrowed["kind"].Text() == "Deployment") {
    workload.holder = {
        {self.key.ns, WorkloadKind::kDeployment, std::string(borrowed["name"].Text())}};
  } else if (borrowed.present() && workload.policy.follows_any()) {
    workload.policy.obstacles.push_back(
        {.message = "hotconf can only follow a Deployment", .key = "workloadRef"});
  }
  return workload;
}

void Borrow(Workload& rollout, const Workload* holder, const Settings& settings) {
  if (holder == nullptr) {
    if (!rollout.policy.follows_any()) return;
    rollout.policy.obstacles.push_back(
        {.message = "there is no Deployment " + Quote(rollout.holder.key.name),
         .key = "workloadRef"});
    return;
  }
  rollout.holder = holder->self;
  rollout.revision = std::max(rollout.revision, holder->revision);
  rollout.created = std::max(rollout.created, holder->created);
  rollout.edited = std::max(rollout.edited, holder->edited);
  rollout.template_edited = std::max(rollout.template_edited, holder->template_edited);
  rollout.pods = holder->pods;
  rollout.policy = PolicyOf(rollout, settings);
}

bool Follows(const Workload& workload, const SourceId& source, const Content& content) {
  const Rule& rule = workload.policy.rule(source.kind);
  if (workload.suspended && !workload.policy.runs_suspended) return false;
  if (content.ignored || rule.excluded.contains(source.name)) return false;
  if (rule.Names(source.name)) return true;
  return workload.pods.uses.contains(source) &&
         (rule.automatic || (rule.search && content.matches));
}

}  // namespace hotconf::reloader
