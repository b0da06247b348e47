// Several nodes on the real decision code, with a model of the API server, the disk and the
// kubelet.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <random>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "agent/roles/static_pods/role/decision.h"

namespace hotconf::staticpods {
namespace {

using std::chrono::seconds;

bool IsBad(const std::string& digest) { return digest.starts_with("bad"); }

struct ModelNode {
  NodeState state;
  ComponentStatus disk{.component = "c", .exists = true, .probes = {Probe()}};
  std::string written = "first";
  std::string previous;
  TimePoint written_at;
  TimePoint agent_back;  // The agent does not run before this.
  TimePoint ill_until;
};

class Cluster {
 public:
  explicit Cluster(unsigned seed) : random_(seed), nodes_(1 + seed % 4) {
    for (size_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i].state = {.node = std::to_string(i), .shared = NodeState::Shared{}};
    }
  }

  void Tick() {
    now_ += seconds(1);
    std::ranges::shuffle(nodes_, random_);
    for (ModelNode& node : nodes_) {
      if (now_ >= node.agent_back) RunAgent(node);
    }
    const auto pending = [](const ModelNode& node) { return node.disk.pending.has_value(); };
    EXPECT_LE(std::ranges::count_if(nodes_, pending), 1) << "two nodes are changing";
  }

  void Disturb() {
    ModelNode& node = nodes_.front();
    if (OneIn(15)) Edit(OneIn(2) ? "bad" : "good");
    if (OneIn(10)) lease_ = {};
    if (OneIn(30)) lease_ = {.version = "1", .uid = Fresh("uid")};
    if (OneIn(30)) lease_ = {.version = lease_.version, .uid = lease_.uid};
    if (OneIn(20)) Crash(node);
    // An illness that begins in the middle of a turn cannot be told from a bad change.
    const auto has_turn = [](const ModelNode& one) {
      return one.disk.pending || one.state.shared->memory.holder == one.state.node;
    };
    if (OneIn(10) && std::ranges::none_of(nodes_, has_turn)) node.ill_until = now_ + seconds(15);
  }

  void Edit(const std::string& kind) { goal_ = Fresh(kind); }

  bool Converged() const {
    return lease_.holder.empty() && std::ranges::all_of(nodes_, [this](const ModelNode& node) {
             return node.written == goal_ && !node.disk.pending;
           });
  }

 private:
  bool OneIn(unsigned count) { return random_() % count == 0; }
  std::string Fresh(const std::string& kind) { return kind + std::to_string(++serial_); }
  bool IsUp(const ModelNode& node) const { return now_ >= node.ill_until && !IsBad(node.written); }

  void Crash(ModelNode& node) {
    node.state = {.node = node.state.node,
                  .run = Fresh("run"),
                  .shared = NodeState::Shared{.memory = node.state.shared->memory}};
    node.agent_back = now_ + seconds(random_() % 40);
  }

  void RunAgent(ModelNode& node) {
    NodeState& state = node.state;
    if (!OneIn(3)) state.SeeLease(lease_, options_.halts_kept, now_);
    EndWrite(node);
    node.disk.digest = goal_;
    node.disk.differs = node.written != goal_;
    state.SeeComponents({node.disk});
    if (!OneIn(3)) state.SeeProbes(state.epoch, {{"c", IsUp(node)}}, options_.verify.hold, now_);
    const Decision decision = Decide(state, options_, now_);
    for (const Step& step : decision.steps) Take(node, step);
    if (state.shared->lease && !OneIn(4)) Write(state, decision.claim);
  }

  void Write(NodeState& state, const Claim& claim) {
    if (kube::Lease seen = *state.shared->lease; !claim.ApplyTo(seen, {})) return;
    if (claim.ApplyTo(lease_, {}) && !lease_.exists()) {
      lease_.version = "1";
      lease_.uid = Fresh("uid");
    }
    if (OneIn(30)) lease_ = {};  // Before even its writer has seen it.
    state.SeeLease(lease_, options_.halts_kept, now_);
  }

  void Take(ModelNode& node, const Step& step) {
    if (std::holds_alternative<ForgetFailureStep>(step.action)) node.disk.failure.reset();
    if (std::holds_alternative<ForgetInconclusiveStep>(step.action)) node.disk.inconclusive = "";
    const auto* begin = std::get_if<BeginStep>(&step.action);
    if (begin == nullptr) return;
    EXPECT_FALSE(blamed_.contains(begin->digest)) << "halted content is tried again";
    if (!node.disk.pending && !begin->ill) ExpectOthersWell(node);
    if (!node.disk.pending) node.previous = node.written;
    node.written = begin->digest;
    node.written_at = now_;
    node.disk.pending = {.serial = ++serial_, .began_ill = begin->ill};
  }

  // Those that are on the roll, and so have been asked.
  void ExpectOthersWell(const ModelNode& node) const {
    const Roll roll = *ReadRoll(*node.state.shared->lease);
    for (const ModelNode& other : nodes_) {
      EXPECT_TRUE(!roll.members.contains(other.state.node) || IsUp(other)) << "a node is ill";
    }
  }

  void EndWrite(ModelNode& node) {
    ComponentStatus& disk = node.disk;
    if (!disk.pending || now_ - node.written_at < seconds(3)) return;
    if (IsUp(node)) return disk.pending.reset();
    if (disk.pending->restoring) return;
    if (disk.pending->began_ill) {
      disk.inconclusive = node.written;
    } else {
      EXPECT_TRUE(IsBad(node.written)) << "good content is blamed";
      disk.failure = {.subject = "c", .digest = node.written, .node = node.state.node};
      blamed_.insert(node.written);
    }
    node.written = node.previous;
    node.written_at = now_;
    disk.pending = {.serial = ++serial_, .restoring = true, .began_ill = disk.pending->began_ill};
  }

  const Options options_{.verify = {.hold = seconds(2)}};
  std::mt19937 random_;
  std::vector<ModelNode> nodes_;
  kube::Lease lease_;
  TimePoint now_;
  uint64_t serial_ = 0;
  std::string goal_ = "first";
  std::set<std::string> blamed_;
};

TEST(Simulation, OneNodeChangesAtATimeAndAGoodEditReachesAll) {
  for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Cluster cluster(seed);
    for (int tick = 0; tick < 10; ++tick) cluster.Tick();
    for (int tick = 0; tick < 120; ++tick) {
      cluster.Disturb();
      cluster.Tick();
    }
    cluster.Edit("good");
    for (int tick = 0; tick < 400 && !cluster.Converged(); ++tick) cluster.Tick();
    EXPECT_TRUE(cluster.Converged());
  }
}

}  // namespace
}  // namespace hotconf::staticpods
