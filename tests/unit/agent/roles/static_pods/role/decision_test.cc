#include "agent/roles/static_pods/role/decision.h"

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "agent/roles/static_pods/role/standing.h"

namespace hotconf::staticpods {
namespace {

kube::Lease LeaseWithUid(const std::string& uid) { return {.version = "1", .uid = uid}; }

TEST(Claim, TakesAFreeTurnAndPassesOnItsFailure) {
  kube::Lease lease = LeaseWithUid("u");
  const Claim second{.node = "b", .changes = {{"c", "1"}}};
  Claim{.node = "a", .changes = {{"c", "1"}}}.ApplyTo(lease, {});
  second.ApplyTo(lease, {});
  Claim{.node = "a", .restoring = true}.ApplyTo(lease, {});
  EXPECT_EQ(lease.holder, "a");
  Claim{.node = "a", .failures = {{"c", "1"}}}.ApplyTo(lease, {});
  EXPECT_FALSE(second.ApplyTo(lease, {}));
  EXPECT_EQ(lease.holder, "");
  Claim{.node = "b", .changes = {{"c", "2"}}}.ApplyTo(lease, {});
  EXPECT_EQ(lease.holder, "b");
}

TEST(Claim, StopsANewcomerThatTookTheTurnOfALostLease) {
  kube::Lease lease = LeaseWithUid("new");
  const Claim newcomer{.node = "c", .changes = {{"c", "1"}}};
  newcomer.ApplyTo(lease, {});
  Claim{.node = "b", .memory = {.uid = "old", .holder = "a"}}.ApplyTo(lease, {});
  newcomer.ApplyTo(lease, {});
  EXPECT_EQ(lease.holder, "");
}

TEST(LeaseMemory, TakesInALeaseWithOnlyAHolderAndHalts) {
  kube::Lease lease = LeaseWithUid("u");
  lease.holder = "a";
  lease.annotations["hotconf/halts"] = R"({"version": 1, "halts": [{"subject": "c", "digest": "d",
      "node": "a", "reason": "r", "time": "2026-01-02T03:04:05.000Z"}]})";
  LeaseMemory memory;
  memory.Learn(lease, "b", halt::kDefaultKept);
  EXPECT_EQ(memory.holder, "a");
  EXPECT_EQ(memory.halts, *halt::ReadHalts(lease));
  EXPECT_EQ(*LeaseMemory::Decode(memory.Encode("ns/x"), "ns/x"), memory);
  EXPECT_EQ(*LeaseMemory::Decode(memory.Encode("ns/x"), "ns/y"), LeaseMemory());
}

TEST(Decide, ChoosesWhatBeginsOnOneNode) {
  const ComponentStatus api{.component = "api", .digest = "1", .exists = true, .differs = true};
  const ComponentStatus etcd{.component = "etcd", .digest = "2", .exists = true, .differs = true};
  ComponentStatus halted = api;
  halted.failure = {.subject = "api", .digest = "1"};
  ComponentStatus stuck = api;
  stuck.pending = {.restoring = true, .began_ill = true};
  stuck.inconclusive = "1";
  const struct {
    std::string_view name;
    std::vector<ComponentStatus> components;
    ProbeResults probes;
    std::string_view begins;
    bool ill;
  } cases[] = {
      {"in order", {api, etcd}, {{"api", true}, {"etcd", true}}, "api", false},
      {"what is down first", {api, etcd}, {{"api", true}, {"etcd", false}}, "etcd", true},
      {"nothing beside a halt", {halted, etcd}, {{"api", true}, {"etcd", true}}, "", false},
      {"a possible cure", {stuck, etcd}, {{"api", false}, {"etcd", false}}, "etcd", true},
      {"nothing that runs", {stuck, etcd}, {{"api", false}, {"etcd", true}}, "", false},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.name);
    NodeState state;
    state.SeeComponents(test.components);
    EXPECT_TRUE(Decide(state, {}, {}).steps.empty()) << "before any probe";
    state.SeeProbes(state.epoch, test.probes, {}, {});
    const std::vector<Step> steps = Decide(state, {}, {}).steps;
    ASSERT_EQ(steps.size(), test.begins.empty() ? 0U : 1U);
    if (steps.empty()) continue;
    EXPECT_EQ(steps[0].component, test.begins);
    EXPECT_EQ(std::get<BeginStep>(steps[0].action).ill, test.ill);
  }
}

TEST(Progress, FailsForAHaltedChangeEvenWhereItWorked) {
  NodeState state{.shared = NodeState::Shared{}};
  state.SeeComponents({{.component = "c", .digest = "1", .exists = true}});
  EXPECT_EQ(ProgressOf(state).state, Progress::State::kWaiting);
  state.SeeProbes(state.epoch, {{"c", true}}, {}, {});
  EXPECT_EQ(ProgressOf(state).state, Progress::State::kDelivered);
  state.shared->memory.halts = {{.subject = "c", .digest = "1"}};
  EXPECT_EQ(ProgressOf(state).state, Progress::State::kFailed);
}

}  // namespace
}  // namespace hotconf::staticpods
