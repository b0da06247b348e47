#include "agent/engine/rollout/fleet_view.h"

#include "agent/engine/rollout/promotion.h"

namespace hotconf::rollout {

FleetView::Subscription FleetView::Subscribe(std::function<void()> on_change) {
  std::erase_if(subscribers_, [](const auto& subscriber) { return subscriber.expired(); });
  auto subscription = std::make_shared<std::function<void()>>(std::move(on_change));
  subscribers_.push_back(subscription);
  return subscription;
}

const std::optional<Labels>& FleetView::labels() {
  if (node_) return labels_;
  node_ = std::make_unique<kube::Cache<Labels>>(
      client_,
      kube::Resource{.path = "/api/v1/nodes",
                     .field_selector = "metadata.name=" + options_.node,
                     .metadata_only = true},
      [](kube::JsonView node) { return node["metadata"]["labels"].TextMap(); },
      [this] { OnNodeChange(); });
  return labels_;
}

std::optional<Error> FleetView::NodeProblem() const {
  if (!node_) return std::nullopt;
  const std::string name = "Node " + options_.node;
  if (const std::optional<Error>& fault = node_->state().fault) return fault->In(name);
  if (!node_->state().synced || node_->view()->size() > 0) return std::nullopt;
  return Error{"does not exist; check kubernetes.nodeName or $NODE_NAME", ErrorCode::kNotFound,
               name};
}

void FleetView::RefreshNode(std::function<void()> done) {
  labels();
  node_->Refresh(std::move(done));
}

Result<Standing> FleetView::StandingOf(const std::string& source, const std::string& digest) {
  const std::string name = "Lease " + options_.lease;
  const Result<kube::Lease> current = lease().current();
  if (!current.ok()) return current.error().In(name);
  const Result<halt::Halts> halts = halt::ReadHalts(*current);
  if (!halts.ok()) return halts.error().In(name);
  Standing standing{.promoted = !digest.empty() && ReadPromotions(*current)[source] == digest,
                    .trusted_from = trusted_from_};
  if (const halt::Halt* found = halt::FindHalt(*halts, source, digest)) standing.halt = *found;
  return standing;
}

void FleetView::Record(const std::string& source, std::optional<halt::Halt> halt) {
  if (halt) {
    owed_[source] = *std::move(halt);
  } else if (owed_.erase(source) == 0) {
    return;
  }
  lease().Ensure([owed = owed_, kept = options_.halts_kept](kube::Lease& stored) {
    bool changed = false;
    for (const auto& [subject, one] : owed) changed = halt::AddHalt(stored, one, kept) || changed;
    return changed;
  });
}

std::optional<Error> FleetView::WriteProblem() const {
  if (!lease_ || !lease_->write_fault()) return std::nullopt;
  return lease_->write_fault().value().In("Lease " + options_.lease);
}

kube::WatchedLease& FleetView::lease() {
  if (!lease_) {
    lease_ = std::make_unique<kube::WatchedLease>(client_, client_.default_namespace(),
                                                  options_.lease, [this] { OnLeaseChange(); });
  }
  return *lease_;
}

void FleetView::OnNodeChange() {
  // A Node that is deleted and registered again keeps its layers meanwhile.
  const auto view = node_->view();
  if (const Labels* labels = view->Find(options_.node)) labels_ = *labels;
  Notify();
}

void FleetView::OnLeaseChange() {
  const Result<kube::Lease> current = lease_->current();
  const bool lost = !current.ok() && current.error().code != ErrorCode::kNotFound;
  if (std::exchange(lease_lost_, lost) && !lost) trusted_from_ = WallNow() + options_.grace;
  Notify();
}

void FleetView::Notify() {
  for (const auto& subscriber : std::vector(subscribers_)) {
    if (const Subscription on_change = subscriber.lock()) (*on_change)();
  }
}

}  // namespace hotconf::rollout
