#include "agent/roles/scheduling/live_cluster.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/core/json.h"
#include "base/document/document.h"

namespace hotconf::scheduling {
namespace {

using Sync = ClusterView::Sync;
using Use = ClusterOptions::Use;

kube::Resource AllNodes() { return {.path = "/api/v1/nodes", .metadata_only = true}; }

kube::Resource AllPolicyResources() {
  return {.path = "/apis/telemetry.intel.com/v1alpha1/taspolicies", .optional = true};
}

KnownNode DecodeNode(kube::JsonView node) {
  const kube::JsonView metadata = node["metadata"];
  return {metadata["name"].Text(), metadata["labels"].TextMap(),
          metadata["annotations"][kDescheduleAnnotation].Text()};
}

TelemetryPolicy DecodeResource(kube::JsonView object) {
  const Result<Json> json = ParseJson(object.ToJsonText());
  if (json.ok()) return TelemetryPolicy::FromResource(NodeFromJson(*json));
  TelemetryPolicy unreadable{{.kind = "TASPolicy",
                              .ns = std::string(object["metadata"]["namespace"].Text()),
                              .name = std::string(object["metadata"]["name"].Text())}};
  unreadable.errors = {json.error()};
  return unreadable;
}

// Those of extender.yaml come first, so that custom resources cannot crowd them out.
std::vector<std::string> MetricsOf(const std::vector<const TelemetryPolicy*>& policies) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const TelemetryPolicy* policy : policies) {
    for (std::string& name : policy->MetricNames()) {
      if (seen.insert(name).second) names.push_back(std::move(name));
    }
  }
  return names;
}

}  // namespace

void LiveCluster::AddRights(const ClusterOptions& options, kube::Rights& rights) {
  if (options.node_cache) rights.Watch(AllNodes());
  if (options.policy_resources == Use::kRequired) rights.Watch(AllPolicyResources());
  telemetry::Poller::AddRights(options.metrics, rights);
}

std::shared_ptr<LiveCluster> LiveCluster::Of(const Host& host) {
  return host.services.Get<LiveCluster>([&host] { return std::make_shared<LiveCluster>(host); });
}

LiveCluster::LiveCluster(const Host& host)
    : host_(host),
      logger_(host.log.Get("extender")),
      snapshot_(host.store.Current()),
      poller_(host.loop, host.http, host.kube, logger_,
              [this](bool problems_changed) {
                Publish();
                if (problems_changed) host_.changed();
              }),
      open_(host.loop) {
  Configure({});
}

void LiveCluster::Configure(const ClusterOptions& options) {
  options_ = options;
  poller_.Configure(options.metrics);
  if (!WatchesNodes()) {
    nodes_.reset();
    indexed_.reset();
    draft_.nodes = std::make_shared<const NodeIndex>();
  }
  if (options.policy_resources == Use::kOff) {
    resources_.reset();
    draft_.resources = std::make_shared<const ClusterView::Resources>();
  }
  open_.Start({}, [this] { OpenCaches(); });
  OnPolicies();
}

void LiveCluster::OpenCaches() {
  if (WatchesNodes() && !nodes_) {
    nodes_.emplace(*host_.kube, AllNodes(), DecodeNode, [this] { OnNodes(); });
  }
  if (host_.kube != nullptr && options_.policy_resources != Use::kOff && !resources_) {
    resources_.emplace(*host_.kube, AllPolicyResources(), DecodeResource,
                       [this] { OnResources(); });
  }
}

void LiveCluster::OnSnapshot(const SnapshotPtr& snapshot) {
  if (snapshot == snapshot_) return;
  snapshot_ = snapshot;
  OnPolicies();
}

void LiveCluster::OnNodes() {
  if (auto listed = nodes_->view(); listed != indexed_) {
    NodeIndex::Nodes all;
    all.reserve(listed->size());
    for (const auto& item : *listed) all.push_back(item.object);
    draft_.nodes = std::make_shared<const NodeIndex>(std::move(all));
    indexed_ = std::move(listed);
  }
  Publish();
  host_.changed();
}

void LiveCluster::OnResources() {
  ClusterView::Resources all;
  const auto listed = resources_->view();
  for (const auto& item : *listed) all.emplace(item.object->Id(), item.object);
  for (const auto& [id, policy] : all) {
    const auto before = draft_.resources->find(id);
    if (policy->disabled() && (before == draft_.resources->end() || before->second != policy)) {
      logger_.Warn("TASPolicy disabled", {{"policy", id}, {"errors", ToString(policy->errors)}});
    }
  }
  draft_.resources = std::make_shared<const ClusterView::Resources>(std::move(all));
  OnPolicies();
  host_.changed();
}

void LiveCluster::OnPolicies() {
  const Policies& policies = Policies::Of(*snapshot_);
  const std::vector<const TelemetryPolicy*> in_force = TelemetryPoliciesInForce(policies, draft_);
  poller_.Want(MetricsOf(in_force));

  Errors warnings = label_clashes_ = LabelClashes(in_force);
  for (const TelemetryPolicy& policy : policies.telemetry) {
    if (!draft_.resources->contains(policy.Id())) continue;
    warnings.push_back(
        {policy.Title() + " of extender.yaml hides the custom resource of that name"});
  }
  ReplaceWarnings(clashes_, std::move(warnings), "policies clash");
  Publish();
}

void LiveCluster::ReplaceWarnings(Errors& known, Errors current, std::string_view event) const {
  for (const Error& warning : current) {
    if (std::ranges::find(known, warning) != known.end()) continue;
    logger_.Warn(event, {{"warning", warning.message}});
  }
  known = std::move(current);
}

void LiveCluster::Publish() {
  const bool nodes_listed = nodes_ && nodes_->state().synced;
  draft_.node_sync = nodes_listed ? Sync::kSynced : WatchesNodes() ? Sync::kWaiting : Sync::kOff;
  draft_.resource_sync = ResourceSync();
  draft_.metrics = poller_.Table();
  const Errors misnamed = misnamed_metrics_;
  ReplaceWarnings(misnamed_metrics_, misnamed_search_.Find(draft_), "a metric matches no Node");
  if (misnamed != misnamed_metrics_) host_.changed();
  ClusterViewPtr next = std::make_shared<const ClusterView>(draft_);
  {
    const std::lock_guard lock(mutex_);
    view_.swap(next);
  }
  if (listener_) listener_();
}

ClusterViewPtr LiveCluster::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

bool LiveCluster::WatchesNodes() const { return host_.kube != nullptr && options_.node_cache; }

Sync LiveCluster::ResourceSync() const {
  if (host_.kube == nullptr || options_.policy_resources == Use::kOff) return Sync::kOff;
  if (!resources_) return Sync::kWaiting;
  const kube::SyncState& state = resources_->state();
  if (state.synced && !state.absent) return Sync::kSynced;
  const bool unavailable = state.absent || state.forbidden;
  return unavailable && options_.policy_resources == Use::kIfAvailable ? Sync::kOff
                                                                       : Sync::kWaiting;
}

RoleHealth LiveCluster::health() const {
  RoleHealth health{.problems = poller_.problems()};
  health.Add({.problems = misnamed_metrics_});
  health.Add({.problems = label_clashes_});
  if (draft_.node_sync == Sync::kWaiting) health.waiting_for.emplace_back("the Node cache");
  if (draft_.resource_sync == Sync::kWaiting) {
    const bool absent = resources_ && resources_->state().absent;
    health.waiting_for.emplace_back(absent ? "the TASPolicy definition (deploy/crds)"
                                           : "the TASPolicy resources");
  }
  if (nodes_ && nodes_->state().fault) {
    health.problems.push_back(nodes_->state().fault->In("the Node cache"));
  }
  if (resources_ && resources_->state().fault && draft_.resource_sync != Sync::kOff) {
    health.problems.push_back(resources_->state().fault->In("the TASPolicy resources"));
  }
  for (const auto& [id, policy] : *draft_.resources) {
    for (const Error& error : policy->errors) health.problems.push_back(error.In(policy->Title()));
  }
  return health;
}

void LiveCluster::Describe(Json& status) const {
  status["nodes"] = draft_.node_sync == Sync::kSynced ? Json(draft_.nodes->all().size()) : Json();
  std::string_view resources = draft_.resource_sync == Sync::kSynced ? "watched" : "waiting";
  if (draft_.resource_sync == Sync::kOff) resources = "off";
  if (resources_ && resources_->state().absent) resources = "notInstalled";
  if (resources_ && resources_->state().forbidden) resources = "forbidden";
  status["policyResources"] = resources;
  status["metrics"] = poller_.Describe();
  Errors warnings = clashes_;
  warnings.insert(warnings.end(), misnamed_metrics_.begin(), misnamed_metrics_.end());
  status["warnings"] = ToJson(warnings);
}

}  // namespace hotconf::scheduling
