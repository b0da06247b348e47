#include "agent/host/runtime/role_set.h"

#include <algorithm>
#include <iterator>

#include "base/core/json.h"

namespace hotconf {

void RoleSet::Apply(const RolePlans& plans, const Host& host) {
  const RolePlans earlier = std::exchange(plans_, plans);  // Kept until their roles have let go.
  start_failures_.clear();
  for (const auto& [section, plan] : earlier) {
    if (plans.contains(section)) continue;
    if (auto running = roles_.extract(section)) Retire(std::move(running.mapped()), host.loop);
  }
  for (const auto& [section, plan] : plans) {
    if (const auto running = roles_.find(section); running != roles_.end()) {
      running->second->Reconfigure(*plan);
    } else if (Result<std::unique_ptr<Role>> started = plan->Start(host); started.ok()) {
      roles_[section] = *std::move(started);
    } else {
      start_failures_.push_back(started.error().In(section));
    }
  }
}

void RoleSet::Stop(const std::function<void()>& done) {
  const auto remaining = std::make_shared<size_t>(roles_.size() + 1);
  const auto one_stopped = [remaining, done] {
    if (--*remaining == 0) done();
  };
  ForEach([&one_stopped](Role& role) { role.Stop(one_stopped); });
  one_stopped();
}

RoleHealth RoleSet::health() const {
  RoleHealth all{.problems = start_failures_};
  for (const auto& [section, role] : roles_) {
    RoleHealth one = role->health();
    for (std::string& awaited : one.waiting_for) all.waiting_for.push_back(std::move(awaited));
    for (const Error& problem : one.problems) {
      // Roles that share a cache have its problems in common.
      if (std::ranges::count(all.problems, problem) == 0)
        all.problems.push_back(problem.In(section));
    }
  }
  return all;
}

std::vector<OutputStatus> RoleSet::outputs() const {
  std::vector<OutputStatus> all;
  for (const auto& [section, role] : roles_)
    std::ranges::move(role->outputs(), std::back_inserter(all));
  return all;
}

void RoleSet::ForEach(const std::function<void(Role&)>& visit) const {
  for (const auto& [section, role] : roles_) visit(*role);
}

void RoleSet::Describe(Json& status) const {
  for (const auto& [section, role] : roles_) role->Describe(status[section]);
}

void RoleSet::Retire(std::unique_ptr<Role> role, Loop& loop) {
  const auto at = retiring_.insert(retiring_.end(), std::move(role));
  (*at)->Stop(
      [&loop, erase = lifetime_.Guard([this, at] { retiring_.erase(at); })] { loop.Post(erase); });
}

}  // namespace hotconf
