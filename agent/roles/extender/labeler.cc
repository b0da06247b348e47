#include "agent/roles/extender/labeler.h"

#include <algorithm>
#include <utility>

#include "base/core/host.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::extender {

void Labeler::AddRights(const LabelOptions& options, kube::Rights& rights) {
  rights.Add({"patch"}, "/api/v1/nodes");
  kube::LeaseClient::AddRights(rights.default_namespace(), options.lease, rights);
}

void Labeler::Configure(const LabelOptions& options) {
  if (options == options_ || stopped_) return;
  options_ = options;
  election_.reset();
}

void Labeler::OnChange(const Situation& situation) {
  situation_ = situation;
  if (stopped_) return;
  if (!options_.enabled || !situation.complete() ||
      !HasLabelWork(situation.policies(), *situation.cluster)) {
    queue_.clear();
    problem_.reset();
    return;
  }
  if (!election_) {
    const kube::Election::Terms terms{.ns = host_.kube->default_namespace(),
                                      .lease = options_.lease,
                                      .identity = NewInstanceName(),
                                      .duration = options_.lease_duration,
                                      .round = Duration(options_.lease_duration) / 3};
    election_ = std::make_unique<kube::Election>(*host_.kube, logger_, terms, [this] {
      paused_ = false;
      OnChange(situation_);
      host_.changed();
    });
  }
  Plan();
}

void Labeler::Plan() {
  plan_again_ = planning_;
  if (planning_ || paused_ || !leading()) return;
  planning_ = true;
  worker_.Submit(
      [situation = situation_] {
        return PlanLabels(situation.policies(), *situation.cluster, WallNow());
      },
      [this](std::vector<NodePatch> patches) { OnPlan(std::move(patches)); });
}

void Labeler::OnPlan(std::vector<NodePatch> patches) {
  planning_ = false;
  const auto name_of = [](const NodePatch& patch) { return patch.node->name(); };
  const auto first = std::ranges::upper_bound(patches, failed_node_, {}, name_of);
  std::rotate(patches.begin(), first, patches.end());
  queue_.clear();
  const auto sent = std::exchange(sent_, {});
  for (NodePatch& patch : patches) {
    const auto earlier = sent.find(patch.node->name());
    if (earlier != sent.end() && earlier->second == patch) {
      sent_.insert(*earlier);
    } else {
      queue_.push_back(std::move(patch));
    }
  }
  if (queue_.empty() && std::exchange(problem_, std::nullopt)) host_.changed();
  PatchNext();
  if (plan_again_) OnChange(situation_);
}

void Labeler::PatchNext() {
  if (patching_ || paused_ || queue_.empty() || !leading()) return;
  patching_ = true;
  const NodePatch patch = std::move(queue_.front());
  queue_.pop_front();
  sent_.insert_or_assign(std::string(patch.node->name()), patch);
  call_ = host_.kube->Send(
      {.method = "PATCH",
       .path = "/api/v1/nodes/" + UrlEncode(patch.node->name()),
       .body = patch.body,
       .content_type = "application/merge-patch+json",
       // It must not reach the server after the Lease has passed to another.
       .timeout = Duration(options_.lease_duration) / 3},
      [this, patch](const Result<kube::ApiResponse>& answer) { OnPatched(patch, answer); });
}

void Labeler::OnPatched(const NodePatch& patch, const Result<kube::ApiResponse>& answer) {
  patching_ = false;
  const std::string node(patch.node->name());
  if (const auto error = kube::FailureOf(answer); !error) {
    ++patched_;
    logger_.Info("node labels changed", {{"node", node}, LogField::Raw("patch", patch.body)});
  } else if (!answer.ok() || answer->status != 404) {
    if (!problem_) logger_.Warn("cannot label node", {{"node", node}, {"error", error->message}});
    problem_ = error->In("the labels of node " + node);
    sent_.erase(node);
    failed_node_ = node;
    paused_ = true;
    host_.changed();
  }
  PatchNext();
}

void Labeler::Stop(const std::function<void()>& done) {
  stopped_ = true;
  call_.Cancel();
  if (!election_) return done();
  election_->Resign(done);
}

Errors Labeler::problems() const {
  Errors problems;
  if (election_ && election_->problem()) {
    problems.push_back(election_->problem()->In("Lease " + options_.lease));
  }
  if (problem_ && leading()) problems.push_back(*problem_);
  return problems;
}

Json Labeler::Describe() const {
  return {{"enabled", options_.enabled && host_.kube != nullptr},
          {"leader", leading()},
          {"holder", election_ ? election_->holder() : ""},
          {"patches", patched_}};
}

void Labeler::Measure(Metrics& metrics) const {
  metrics.Gauge("hotconf_extender_label_leader", "1 on the replica that writes node labels.",
                leading() ? 1 : 0, {});
  metrics.Counter("hotconf_extender_label_patches_total", "Patches of node labels.",
                  static_cast<double>(patched_), {});
}

}  // namespace hotconf::extender
