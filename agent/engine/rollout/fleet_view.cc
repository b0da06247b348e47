#include "agent/engine/rollout/fleet_view.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace hotconf::rollout {
namespace {

// Returns whether the Lease is to be written.
bool AmendLease(kube::Lease& lease, const FleetView::Member& member, size_t halts_kept) {
  const Result<LeaseState> before = ReadLeaseState(lease, member.source);
  if (!before.ok()) return false;
  LeaseState after = *before;
  member.amend(after);
  if (after == *before) return member.recalls && !lease.exists() && after == LeaseState();
  const kube::Lease stored = lease;
  WriteLeaseState(lease, member.source, after,
                  member.recalls || after.halts == before->halts ? SIZE_MAX : halts_kept);
  return lease != stored;
}

kube::Resource OneNode(const std::string& name) {
  return {
      .path = "/api/v1/nodes", .field_selector = "metadata.name=" + name, .metadata_only = true};
}

}  // namespace

void FleetView::AddNodeRights(const FleetOptions& options, kube::Rights& rights) {
  rights.Watch(OneNode(options.node.empty() ? kube::kAnyName : options.node));
}

void FleetView::AddLeaseRights(const FleetOptions& options, kube::Rights& rights) {
  kube::WatchedLease::AddRights(rights.default_namespace(), options.lease, rights);
  Reporter::AddRights(options.lease, rights);
}

FleetView::FleetView(kube::Client& client, Log& log, FleetOptions options)
    : client_(client),
      options_(std::move(options)),
      events_(client, log),
      reporter_(client, options_.lease, options_.node, [this] { Notify(); }) {}

FleetView::Subscription FleetView::Subscribe(std::function<void()> on_change) {
  std::erase_if(members_, [](const auto& member) { return member.expired(); });
  auto member = std::make_shared<Member>(Member{std::move(on_change)});
  members_.push_back(member);
  return member;
}

void FleetView::Update() {
  if (options_.read_only || !lease_) return;
  std::vector<Member> writers;
  std::vector<SourceReport> reports;
  for (const Subscription& member : Members()) {
    if (member->amend) writers.push_back(*member);
    // A source that a reload is trying comes after the one that it would replace.
    if (member->report && std::ranges::count(reports, member->source, &SourceReport::source) == 0) {
      reports.emplace_back(*member->report).source = member->source;
    }
  }
  reporter_.Tell(std::move(reports));
  lease_->Ensure([owed = std::move(writers), kept = options_.halts_kept](kube::Lease& stored) {
    bool changed = false;
    for (const Member& member : owed) changed = AmendLease(stored, member, kept) || changed;
    return changed;
  });
}

void FleetView::Notify() {
  for (const Subscription& member : Members()) member->on_change();
}

const std::optional<Labels>& FleetView::labels() {
  if (node_) return labels_;
  node_ = std::make_unique<kube::Cache<Labels>>(
      client_, OneNode(options_.node),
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

void FleetView::Describe(const SourceKey& source, Facts& facts) {
  if (!lease_) {
    lease_ = std::make_unique<kube::WatchedLease>(client_, client_.default_namespace(),
                                                  options_.lease, [this] { Notify(); });
  }
  const Result<kube::Lease> current = lease_->current();
  Result<LeaseState> state = current.ok() ? ReadLeaseState(*current, source) : current.error();
  facts.access = Facts::Access::kUnreadable;
  if (state.ok()) {
    facts.access = Facts::Access::kRead;
    facts.lease = *std::move(state);
  } else if (lease_->forbidden()) {
    facts.access = Facts::Access::kForbidden;
  } else if (state.error().code == ErrorCode::kNotFound) {
    facts.access = Facts::Access::kReading;
  }
  facts.can_write = !options_.read_only && !lease_->write_fault();
  facts.waits_for_another = false;
  for (const Subscription& member : Members()) {
    // One that has content itself cannot go first either while a later one keeps it from starting.
    if (member->source == source && member->lacks_content) break;
    facts.waits_for_another = facts.waits_for_another || member->lacks_content;
  }
  facts.others_on_trial = std::ranges::any_of(Members(), [&](const Subscription& member) {
    return member->on_trial && member->source.name != source.name;
  });
}

Errors FleetView::LeaseProblems(const SourceKey& source) const {
  Errors problems;
  if (!lease_) return problems;
  const Result<kube::Lease> current = lease_->current();
  const Result<LeaseState> state =
      current.ok() ? ReadLeaseState(*current, source) : current.error();
  if (!state.ok() && state.error().code != ErrorCode::kNotFound) {
    problems.push_back(state.error().In("Lease " + options_.lease));
  } else if (const std::optional<Error>& fault = lease_->write_fault()) {
    problems.push_back(fault->In("Lease " + options_.lease));
  }
  if (const std::optional<Error>& fault = reporter_.fault()) problems.push_back(*fault);
  return problems;
}

std::vector<FleetView::Subscription> FleetView::Members() const {
  std::vector<Subscription> members;
  for (const auto& weak : members_) {
    if (Subscription member = weak.lock()) members.push_back(std::move(member));
  }
  return members;
}

void FleetView::OnNodeChange() {
  // A Node that is deleted and registered again keeps its layers meanwhile.
  const auto view = node_->view();
  if (const Labels* labels = view->Find(options_.node)) labels_ = *labels;
  Notify();
}

}  // namespace hotconf::rollout
