// What is kept of a Deployment, or of another kind that makes pods. Pure.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/roles/reloader/decision/pod_template.h"
#include "agent/roles/reloader/decision/policy.h"

namespace hotconf::reloader {

enum class WorkloadKind { kDeployment, kDaemonSet, kStatefulSet, kCronJob, kJob, kRollout };

struct WorkloadApi {
  WorkloadKind kind;
  std::string_view name;
  std::string_view api_version;
  std::string_view resource;
};
inline constexpr std::array<WorkloadApi, 6> kWorkloadApis = {{
    {WorkloadKind::kDeployment, "Deployment", "apps/v1", "deployments"},
    {WorkloadKind::kDaemonSet, "DaemonSet", "apps/v1", "daemonsets"},
    {WorkloadKind::kStatefulSet, "StatefulSet", "apps/v1", "statefulsets"},
    {WorkloadKind::kCronJob, "CronJob", "batch/v1", "cronjobs"},
    {WorkloadKind::kJob, "Job", "batch/v1", "jobs"},
    {WorkloadKind::kRollout, "Rollout", "argoproj.io/v1alpha1", "rollouts"},
}};
inline const WorkloadApi& ApiOf(WorkloadKind kind) {
  return kWorkloadApis.at(static_cast<size_t>(kind));
}

struct WorkloadKey {
  std::string ns;
  WorkloadKind kind = WorkloadKind::kDeployment;
  std::string name;

  std::string ToString() const;  // "Deployment/shop/web"
  static std::optional<WorkloadKey> Parse(std::string_view text);
  auto operator<=>(const WorkloadKey&) const = default;
};

// One object, with one spec. A write that is meant for it fails on any other.
struct Edition {
  WorkloadKey key;
  std::string uid;
  int64_t generation = 0;
};

struct Workload {
  Edition self;
  // Has the pod template: the workload itself, or the Deployment of a Rollout's workloadRef.
  Edition holder;
  Revision revision = 0;
  // In whole seconds. An edit's time is its manager's last write of anything, so it may be too
  // late.
  WallTime created;
  WallTime edited;
  WallTime template_edited;
  Annotations annotations;
  PodTemplate pods;
  Policy policy;
  int64_t replicas = 0;       // The pods that it is meant to have.
  bool has_old_pods = false;  // Some may be of an earlier shape, as while a rollout is stuck.
  bool has_ready_pods = false;
  bool deleting = false;
  bool paused = false;     // A Deployment.
  bool suspended = false;  // A CronJob.
  bool scheduled = false;  // A Job that a CronJob owns.
  std::string restart_at;  // Of a Rollout.

  bool borrows_template() const { return holder.key != self.key; }
  // Changes whenever the pods are replaced.
  std::string shape() const { return pods.digest + restart_at; }
  int64_t generation() const {
    return self.generation + (borrows_template() ? holder.generation : 0);
  }
};

// A Rollout that borrows its template has none until Borrow().
Workload DecodeWorkload(WorkloadKind kind, kube::JsonView object, const Settings& settings);
// `holder` is null if it does not exist.
void Borrow(Workload& rollout, const Workload* holder, const Settings& settings);

// Whether a change of that source, whose annotations are those of `content`, is meant to restart
// the workload.
bool Follows(const Workload& workload, const SourceId& source, const Content& content);

}  // namespace hotconf::reloader
