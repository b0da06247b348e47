// What the role tells the operator.
#include <fmt/core.h>

#include "agent/roles/static_pods/role/decision.h"
#include "agent/roles/static_pods/role/static_pods_role.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::staticpods {
namespace {

Json Sentences(const Errors& errors) {
  Json list = Json::array();
  for (const Error& error : errors) list.push_back(error.ToString());
  return list;
}

std::string_view NameOf(ComponentState state) {
  return kComponentStateNames.at(static_cast<size_t>(state));
}

std::string_view NameOf(Progress::State state) {
  return Progress::kNames.at(static_cast<size_t>(state));
}

}  // namespace

Errors StaticPodsRole::LeaseProblems() const {
  if (!lease_) return {};
  const std::string source = "Lease " + options_.lease_name;
  if (lease_->write_fault()) return {lease_->write_fault()->In(source)};
  const Result<kube::Lease> lease = lease_->current();
  if (!lease.ok()) {
    return lease.error().code == ErrorCode::kNotFound ? Errors() : Errors{lease.error().In(source)};
  }
  if (const Result<void> sound = CheckRecords(*lease); !sound.ok()) {
    return {sound.error().In(source)};
  }
  return save_fault_ ? Errors{*save_fault_} : Errors();
}

RoleHealth StaticPodsRole::health() const {
  RoleHealth health{.problems = LeaseProblems()};
  health.Add({.problems = patch_findings_.errors});
  health.Add({.problems = ProblemsOf(state_)});
  // `run --once` ends at the first problem, and its change may be the cure.
  if (!host_.once) health.Add({.problems = IllnessOf(state_)});
  const bool looked = !state_.components.empty() &&
                      (!state_.components[0].digest.empty() || !patch_findings_.errors.empty());
  const bool at_work = surveying_ || state_.any_pending() || (lease_ && lease_->writing());
  // Nor may it end in the middle of a restore.
  if (host_.once && at_work) health.problems.clear();
  if (!looked || (host_.once && (at_work || !Changes(state_).empty()))) {
    health.waiting_for.emplace_back("the static pods");
  }
  return health;
}

Progress StaticPodsRole::progress() const {
  if (surveyed_input_ != input_ || patch_rereads_ > 0 || snapshot_ != host_.store.Current()) {
    return {Progress::State::kWaiting, "the static pods are being compared with the configuration"};
  }
  if (lease_ && !state_.shared->lease && LeaseProblems().empty()) {
    return {Progress::State::kWaiting, "the Lease of the static pods has not been read yet"};
  }
  if (!patch_findings_.errors.empty()) {
    return {Progress::State::kFailed,
            "the patch folder is refused: " + ToString(patch_findings_.errors)};
  }
  return ProgressOf(state_);
}

void StaticPodsRole::DescribeLease(Json& status) const {
  const NodeState::Shared& shared = state_.shared.value();
  const std::optional<kube::Lease>& lease = shared.lease;
  const std::string& holder = shared.memory.holder;
  const bool dated = lease && !holder.empty() && lease->acquire_time;
  status["turn"] = {{"lease", options_.lease_name},
                    {"known", lease.has_value()},
                    {"holder", holder.empty() ? Json() : Json(holder)},
                    {"since", dated ? Json(FormatTime(*lease->acquire_time)) : Json()}};
  if (!holder.empty()) status["notes"].push_back(holder + " holds the turn");
  for (const halt::Halt& halt : shared.memory.halts) status["halts"].push_back(halt::ToJson(halt));
  for (const auto& [name, member] : shared.memory.roll.members) {
    status["nodes"][name] = {
        {"busy", member.busy}, {"down", member.down}, {"excused", member.excused}};
  }
  if (!state_.has_turn() || state_.any_pending()) return;
  const std::vector<std::string> silent = ReadRoll(*lease)->Silent(state_.node);
  if (!silent.empty()) status["notes"].push_back("waiting to hear from " + Join(silent, ", "));
}

void StaticPodsRole::Describe(Json& status) const {
  const Progress delivery = progress();
  status["node"] = state_.node;
  status["delivery"] = {{"state", NameOf(delivery.state)}, {"reason", delivery.reason}};
  status["turn"] = nullptr;
  status["notes"] = Sentences(patch_findings_.warnings);
  status["halts"] = Json::array();
  status["nodes"] = Json::object();
  status["components"] = Json::object();
  if (lease_) DescribeLease(status);
  for (const ComponentStatus& one : state_.components) {
    const std::optional<halt::Halt> halt = one.differs ? state_.HaltOf(one) : std::nullopt;
    const std::string_view word = NameOf(StateOf(state_, one));
    status["components"][one.component] = {{"state", word},
                                           {"digest", one.digest},
                                           {"halt", halt ? halt::ToJson(*halt) : Json()},
                                           {"problems", Sentences(ProblemsOf(one))},
                                           {"notes", Sentences(one.notes)}};
    status["notes"].push_back(fmt::format("{} is {}", one.component, word));
    for (const Error& note : one.notes) {
      status["notes"].push_back(one.component + ": " + note.ToString());
    }
  }
}

void StaticPodsRole::Measure(Metrics& metrics) const {
  for (const ComponentStatus& status : state_.components) {
    const std::string_view current = NameOf(StateOf(state_, status));
    for (const std::string_view state : kComponentStateNames) {
      metrics.Gauge("hotconf_static_pod_state", "1 for the state that a component is in.",
                    state == current ? 1 : 0,
                    {{"component", status.component}, {"state", std::string(state)}});
    }
  }
  const std::string_view delivery = NameOf(progress().state);
  for (const std::string_view state : Progress::kNames) {
    metrics.Gauge("hotconf_static_pod_delivery",
                  "1 for how far the configuration in force has come on this node.",
                  state == delivery ? 1 : 0, {{"state", std::string(state)}});
  }
  for (const auto& [outcome, count] : outcomes_) {
    metrics.Counter("hotconf_static_pod_changes_total", "Manifests written, by how that ended.",
                    static_cast<double>(count), {{"outcome", outcome}});
  }
  if (!lease_) return;
  metrics.Gauge("hotconf_static_pod_turn_held", "1 while this node holds the turn.",
                state_.has_turn() ? 1 : 0, {});
}

}  // namespace hotconf::staticpods
