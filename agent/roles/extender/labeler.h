#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/extender/label_plan.h"
#include "agent/roles/extender/options.h"
#include "agent/roles/extender/situation.h"
#include "base/kube/election.h"
#include "base/kube/rights.h"
#include "base/loop/worker.h"

namespace hotconf::extender {

// Brings node labels in line with the telemetry policies, on the one replica that holds the Lease.
// It asks for the Lease only once a policy writes labels or a node has some, so an agent that has
// no use for them needs no rights. Control loop only.
class Labeler {
 public:
  static void AddRights(const LabelOptions& options, kube::Rights& rights);

  Labeler(const Host& host, Logger logger) : host_(host), logger_(logger), worker_(host.loop) {}

  // Takes effect at the next OnChange().
  void Configure(const LabelOptions& options);
  void OnChange(const Situation& situation);
  // Writes no more, and frees the Lease.
  void Stop(const std::function<void()>& done);

  Errors problems() const;
  Json Describe() const;
  void Measure(Metrics& metrics) const;

 private:
  bool leading() const { return election_ && election_->leading(); }
  void Plan();
  void OnPlan(std::vector<NodePatch> patches);
  void PatchNext();
  void OnPatched(const NodePatch& patch, const Result<kube::ApiResponse>& answer);

  Host host_;
  Logger logger_;
  LabelOptions options_;
  Situation situation_;
  std::unique_ptr<kube::Election> election_;
  bool stopped_ = false;
  bool planning_ = false;
  bool plan_again_ = false;
  bool patching_ = false;
  std::deque<NodePatch> queue_;
  // By node: patches that were sent and that the Node cache does not show yet.
  std::map<std::string, NodePatch, std::less<>> sent_;
  // After a failure nothing is written until the election's next round, which starts after this
  // node, so that one node cannot hold up the rest.
  std::string failed_node_;
  bool paused_ = false;
  std::optional<Error> problem_;
  uint64_t patched_ = 0;
  net::Call call_;
  Worker worker_;
};

}  // namespace hotconf::extender
