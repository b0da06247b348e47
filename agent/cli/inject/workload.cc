#include "agent/cli/inject/workload.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "agent/cli/inject/record.h"
#include "agent/cli/inject/sidecar.h"
#include "agent/cli/inject/sidecar_file.h"
#include "agent/cli/rbac/objects.h"
#include "base/core/hash.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/kube/syntax.h"

namespace hotconf::inject {
namespace {

// What the companions are called. Workloads of two kinds may share a name.
kube::ObjectKey CompanionKey(const Node& workload, const Options& options, Errors& errors) {
  constexpr size_t kLongestLabel = 63;  // A Lease's name is one in the agents' reports.
  const Reader metadata = Reader(workload, errors).Required("metadata");
  std::string name = metadata["generateName"].Text();
  name.erase(name.find_last_not_of(".-") + 1);
  if (name.empty()) metadata.Required("name");
  if (metadata["name"].present()) name = ReadChecked(metadata["name"], CheckDnsSubdomain);
  const bool has_namespace = !metadata["namespace"].Text().empty();
  return {has_namespace ? ReadChecked(metadata["namespace"], CheckDnsLabel) : options.ns,
          rbac::Shortened(fmt::format("{}-{}-hotconf", name, ToLower(At(workload, {"kind"}).text)),
                          kLongestLabel)};
}

// A hook or an early wave runs before the ordinary objects exist, so its companions go with it.
Json CompanionAnnotations(const Node& workload, const std::string& owner) {
  const Node& own = At(workload, {"metadata", "annotations"});
  Json annotations = {{kOwnerAnnotation, owner}};
  for (const char* key :
       {"helm.sh/hook", "helm.sh/hook-delete-policy", "argocd.argoproj.io/hook",
        "argocd.argoproj.io/hook-delete-policy", "argocd.argoproj.io/sync-wave"}) {
    if (const Node* annotation = own.Find(key)) annotations[key] = annotation->text;
  }
  if (annotations.contains("helm.sh/hook")) {
    const Result<int32_t> weight = ParseInt32(At(own, {"helm.sh/hook-weight"}).text);
    annotations["helm.sh/hook-weight"] = std::to_string(int64_t{weight.ok() ? *weight : 0} - 1);
  }
  return annotations;
}

// Named by its content, so that a new agent file rolls the pods, and old pods keep theirs.
Json AgentConfigMap(const SidecarFile& file, const kube::ObjectKey& key) {
  Json object =
      rbac::NewObject("v1", "ConfigMap", key.ns, key.name + "-" + Sha256(file.text).substr(0, 10));
  object["data"][kAgentFile] = file.text;
  object["immutable"] = true;
  return object;
}

Json NewAccount(const Account& account, const std::string& ns) {
  Json object = rbac::NewObject("v1", "ServiceAccount", ns, account.name);
  object["automountServiceAccountToken"] = false;
  if (!account.pull_secrets.is_null())
    object["imagePullSecrets"] = AsKubernetesReads(account.pull_secrets);
  return object;
}

// The kubelet's volumes are read-only whatever a mount says, and an emptyDir is not.
void ProtectLiveMounts(const Plan& plan, Node& spec) {
  for (Node& list : spec.children) {
    if (list.name != "initContainers" && list.name != "containers") continue;
    for (Node& container : list.children) {
      if (At(container, {"volumeMounts"}).children.empty()) continue;
      for (Node& mount : MakeList(container, "volumeMounts")) {
        if (plan.IsLive(At(mount, {"name"}).text)) Set(mount, "readOnly", true);
      }
    }
  }
}

// As late as it can be, since an init container may prepare the network or what a check reads.
size_t SidecarIndex(const Plan& plan) {
  const auto must_follow = [&](const Container& container) {
    return !container.init || std::ranges::any_of(container.mounts, [&](const Mount& mount) {
      return plan.IsLive(mount.volume);
    });
  };
  return std::ranges::find_if(plan.pod.containers, must_follow) - plan.pod.containers.begin();
}

void EditTemplate(const Plan& plan, const Account& account, const Sidecar& sidecar,
                  const std::string& owner, Node& pod_template) {
  ProtectLiveMounts(plan, Make(pod_template, {"spec"}));
  RecordedEdit edit(pod_template, owner);
  if (account.is_new) {
    edit.SetField("serviceAccountName", account.name);
    // The API server copies each of these names to the other. An apply removes only what an earlier
    // one stated, so without this the account would outlast the sidecar.
    edit.SetField("serviceAccount", account.name);
    edit.SetField("automountServiceAccountToken", false);
  }
  if (!plan.wishes.Signals().empty() && !plan.pod.host_processes)
    edit.SetField("shareProcessNamespace", true);
  for (const LiveVolume& volume : plan.volumes) edit.MakeEmptyDir(volume.name, volume.has_secret());
  edit.Insert("volumes", plan.pod.volumes.size(), sidecar.volumes);
  edit.Insert("initContainers", SidecarIndex(plan), sidecar.containers);
  std::move(edit).Finish();
}

void AddSidecar(Node& pod_template, const Options& options, Accounts& accounts, Injected& injected,
                Findings& found) {
  Errors& errors = found.errors;
  const kube::ObjectKey key = CompanionKey(injected.workload, options, errors);
  const Plan plan = MakePlan(pod_template, errors);
  if (!errors.empty()) return;
  const SidecarFile file = MakeSidecarFile(plan, key.name, options.features, errors);
  const Account account = accounts.Choose(plan, key, found);
  if (!errors.empty()) return;
  Result<std::vector<Json>> objects = rbac::ObjectsFor(
      rbac::NeedsOf(file.read, key.ns), {account.name, key.ns, key.name, /*versioned=*/true});
  if (!objects.ok()) return errors.push_back(objects.error());
  if (account.is_new) objects->insert(objects->begin(), NewAccount(account, key.ns));
  const std::string config_map =
      JsonText(objects->emplace_back(AgentConfigMap(file, key)), {"metadata", "name"});

  const std::string& owner =
      injected.owners.emplace_back(key.ns.empty() ? key.name : key.ns + "/" + key.name);
  for (Json& object : *objects) {
    object["metadata"]["annotations"] = CompanionAnnotations(injected.workload, owner);
    injected.companions.push_back(NodeFromJson(object));
  }
  EditTemplate(plan, account, MakeSidecar(plan, options.image, config_map), owner, pod_template);
}

}  // namespace

std::optional<Path> TemplatePath(const Node& object) {
  static constexpr std::array<std::string_view, 4> kInCronJob = {"spec", "jobTemplate", "spec",
                                                                 "template"};
  constexpr Path kInSpec = Path(kInCronJob).last(2);
  static const std::map<std::string, Path> kPaths = {{"v1 Pod", {}},
                                                     {"v1 ReplicationController", kInSpec},
                                                     {"apps/v1 Deployment", kInSpec},
                                                     {"apps/v1 StatefulSet", kInSpec},
                                                     {"apps/v1 DaemonSet", kInSpec},
                                                     {"apps/v1 ReplicaSet", kInSpec},
                                                     {"batch/v1 Job", kInSpec},
                                                     {"batch/v1 CronJob", kInCronJob}};
  const auto found = kPaths.find(At(object, {"apiVersion"}).text + " " + At(object, {"kind"}).text);
  return found != kPaths.end() ? std::optional(found->second) : std::nullopt;
}

Injected InjectInto(const Node& workload, const Options& options, Accounts& accounts,
                    Findings& found) {
  Injected injected{.workload = workload};
  Node& pod_template = Make(injected.workload, TemplatePath(workload).value());
  const Result<void> unambiguous = CheckUnambiguous(workload);
  const Result<std::string> earlier =
      unambiguous.ok() ? UndoEdit(pod_template) : unambiguous.error();
  if (!earlier.ok()) {
    found.errors.push_back(earlier.error());
    return injected;
  }
  if (!earlier->empty()) injected.owners.push_back(*earlier);
  if (!WishesWithin(At(pod_template, {"metadata"})).empty()) {
    AddSidecar(pod_template, options, accounts, injected, found);
  }
  return injected;
}

}  // namespace hotconf::inject
