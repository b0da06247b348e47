// What the Keeper tells the operator.
#include <fmt/core.h>

#include <array>

#include "agent/roles/static_pods/role/keeper.h"
#include "base/core/json.h"

namespace hotconf::staticpods {
namespace {

constexpr std::array<std::string_view, 7> kStates = {"current", "waiting", "verifying", "restoring",
                                                     "halted",  "blocked", "absent"};

Json Sentences(const Errors& errors) {
  Json list = Json::array();
  for (const Error& error : errors) list.push_back(error.ToString());
  return list;
}

}  // namespace

std::string_view Keeper::StateOf(const Outlook& outlook) const {
  if (outlook.pending) return outlook.pending->restoring ? "restoring" : "verifying";
  if (!outlook.problems.empty()) return "blocked";
  if (HaltOf(outlook)) return "halted";
  if (outlook.differs || outlook.digest.empty()) return "waiting";
  return outlook.exists ? "current" : "absent";
}

Errors Keeper::LeaseProblems() const {
  if (!lease_) return {};
  const std::string source = "Lease " + options_.lease_name;
  if (lease_->write_fault()) return {lease_->write_fault()->In(source)};
  const Result<kube::Lease> lease = lease_->current();
  if (!lease.ok()) {
    return lease.error().code == ErrorCode::kNotFound ? Errors() : Errors{lease.error().In(source)};
  }
  const Result<halt::Halts> halts = halt::ReadHalts(*lease);
  return halts.ok() ? Errors() : Errors{halts.error().In(source)};
}

RoleHealth Keeper::health() const {
  RoleHealth health{.problems = LeaseProblems()};
  Errors& problems = health.problems;
  problems.insert(problems.end(), survey_.patch_folder.errors.begin(),
                  survey_.patch_folder.errors.end());
  for (const Outlook& outlook : survey_.outlooks) {
    problems.insert(problems.end(), outlook.problems.begin(), outlook.problems.end());
    if (const std::optional<halt::Halt> halt = HaltOf(outlook)) {
      problems.push_back(
          Error{fmt::format("{}. Edit the configuration, or to try it again run "
                            "hotconf {}",
                            halt->ToString(), lease_ ? "static-pods clear-halts" : "reload")}
              .In(outlook.component));
    }
    if (outlook.pending && outlook.pending->restoring) {
      problems.push_back(Error{"its previous manifest is restored, but it is not healthy yet"}.In(
          outlook.component));
    }
  }
  const bool looked = !survey_.outlooks.empty() &&
                      (!survey_.outlooks[0].digest.empty() || !survey_.patch_folder.errors.empty());
  const bool at_work = surveying_ || Pending() != nullptr || (lease_ && lease_->writing());
  // `run --once` ends at the first problem, which must not be in the middle of a restore.
  if (host_.once && at_work) problems.clear();
  if (!looked || (host_.once && (at_work || !Changes().empty()))) {
    health.waiting_for.emplace_back("the static pods");
  }
  return health;
}

void Keeper::Describe(Json& status) const {
  status["node"] = node_;
  status["turn"] = nullptr;
  Json& notes = status["notes"] = Sentences(survey_.patch_folder.warnings);
  if (lease_) {
    const Result<kube::Lease> lease = lease_->current();
    const bool held = lease.ok() && !lease->holder.empty();
    status["turn"] = {
        {"lease", options_.lease_name},
        {"known", lease.ok()},
        {"holder", held ? Json(lease->holder) : Json()},
        {"since", held && lease->acquire_time ? Json(FormatTime(*lease->acquire_time)) : Json()}};
    if (held) notes.push_back(lease->holder + " holds the turn");
  }
  status["halts"] = Json::array();
  for (const halt::Halt& halt : SharedHalts()) status["halts"].push_back(halt::ToJson(halt));
  status["components"] = Json::object();
  for (const Outlook& outlook : survey_.outlooks) {
    const std::optional<halt::Halt> halt = HaltOf(outlook);
    status["components"][outlook.component] = {{"state", StateOf(outlook)},
                                               {"digest", outlook.digest},
                                               {"halt", halt ? halt::ToJson(*halt) : Json()},
                                               {"problems", Sentences(outlook.problems)},
                                               {"notes", Sentences(outlook.notes)}};
    notes.push_back(fmt::format("{} is {}", outlook.component, StateOf(outlook)));
    for (const Error& note : outlook.notes) {
      notes.push_back(outlook.component + ": " + note.ToString());
    }
  }
}

void Keeper::Measure(Metrics& metrics) const {
  for (const Outlook& outlook : survey_.outlooks) {
    const std::string_view current = StateOf(outlook);
    for (const std::string_view state : kStates) {
      metrics.Gauge("hotconf_static_pod_state", "1 for the state that a component is in.",
                    state == current ? 1 : 0,
                    {{"component", outlook.component}, {"state", std::string(state)}});
    }
  }
  for (const auto& [outcome, count] : outcomes_) {
    metrics.Counter("hotconf_static_pod_changes_total", "Manifests written, by how that ended.",
                    static_cast<double>(count), {{"outcome", outcome}});
  }
  if (!lease_) return;
  metrics.Gauge("hotconf_static_pod_turn_held", "1 while this node holds the turn.",
                HasTurn() ? 1 : 0, {});
}

}  // namespace hotconf::staticpods
