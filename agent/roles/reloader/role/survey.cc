#include "agent/roles/reloader/role/survey.h"

#include <utility>

#include "agent/roles/reloader/role/api.h"

namespace hotconf::reloader {

kube::Decoder WorkloadDecoder(WorkloadKind kind, const Settings& settings) {
  return [kind, settings](kube::JsonView object) -> kube::Decoded {
    auto workload = std::make_shared<const Workload>(DecodeWorkload(kind, object, settings));
    return workload->scheduled ? nullptr : workload;
  };
}

Survey::Survey(kube::Client& client, const RoleOptions& options, const std::string& scope,
               std::function<void(Findings)> done)
    : settings_(options.settings), done_(std::move(done)) {
  for (const WorkloadKind kind : options.reach.workloads) {
    listings_[kind] = std::make_unique<kube::Listing>(
        client, PathOf(kind, scope), WorkloadDecoder(kind, settings_),
        [this, kind](const kube::Listing::Outcome& outcome) { OnListed(kind, outcome); });
  }
}

void Survey::OnListed(WorkloadKind kind, const kube::Listing::Outcome& outcome) {
  if (outcome.items.ok()) {
    for (const kube::Change& item : *outcome.items) {
      const auto workload = std::static_pointer_cast<const Workload>(item.object);
      if (workload) findings_.workloads[workload->self.key] = workload;
    }
  } else if (kind != WorkloadKind::kRollout || outcome.refusal != 404) {  // Argo is not installed.
    findings_.failures.emplace(kind, outcome.items.error());
  }
  listings_.erase(kind);
  if (!listings_.empty()) return;
  LendTemplates();
  std::exchange(done_, nullptr)(std::move(findings_));
}

void Survey::LendTemplates() {
  auto& workloads = findings_.workloads;
  if (const auto failure = findings_.failures.find(WorkloadKind::kDeployment);
      failure != findings_.failures.end()) {
    if (std::erase_if(workloads, [](const auto& one) { return one.second->borrows_template(); }) >
        0) {
      findings_.failures.emplace(WorkloadKind::kRollout, failure->second);
    }
  }
  for (auto& [key, workload] : workloads) {
    if (!workload->borrows_template()) continue;
    const auto holder = workloads.find(workload->holder.key);
    Workload whole = *workload;
    Borrow(whole, holder == workloads.end() ? nullptr : holder->second.get(), settings_);
    workload = std::make_shared<const Workload>(std::move(whole));
  }
}

}  // namespace hotconf::reloader
