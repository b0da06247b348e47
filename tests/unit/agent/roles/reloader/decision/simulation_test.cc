// Edits, rollouts by hand, reverted markers and crashes, between any two steps of the reloader. A
// crash stands for a change of leader too: the next one has only what was stored.
#include <random>

#include "model.h"
#include "tests/unit/support/seeds.h"

namespace hotconf::reloader {
namespace {

class Simulation {
 public:
  explicit Simulation(uint64_t seed) : random_(seed) {
    if (Chance(2)) model_.settings.strategy = Strategy::kAnnotations;
    model_.Round();
  }

  void Run() {
    for (int round = 0; round < 12 && !testing::Test::HasFailure(); ++round) Round();
    calm_ = true;
    for (int round = 0; round < 3; ++round) Round();
    EXPECT_EQ(model_.in_pods, model_.used) << "a change was missed:" << story_;
    EXPECT_EQ(model_.Round().step, Step::kNone) << story_;
  }

 private:
  bool Chance(uint64_t one_in) { return random_() % one_in == 0; }

  void Meddle() {
    model_.lagging = !calm_ && Chance(4);
    if (!model_.lagging) model_.Deliver();
    while (!calm_ && Chance(3)) {
      model_.now += std::chrono::milliseconds(random_() % 900);
      if (Chance(5)) {
        story_ += " roll";
        model_.Roll();
      } else if (Chance(8)) {
        story_ += " revert";
        Json next = model_.deployment;
        next["spec"] = ModelDeployment()["spec"];
        next["spec"]["template"]["metadata"]["labels"]["reverted"] = story_.size();
        model_.Write(next);
      } else {
        const std::string name = Chance(2) ? "a" : "b";
        const std::string value = std::to_string(random_() % 3);
        story_ += " " + name + "=" + value + (model_.lagging ? "(late)" : "");
        model_.Edit(name, value, std::to_string(random_() % 2));
        edited_ = true;
      }
    }
  }

  bool Crashes() {
    Meddle();
    if (calm_ || !Chance(8)) return false;
    story_ += " CRASH";
    model_.Crash();
    Meddle();
    model_.Start();
    story_ += " START";
    in_doubt_ = true;
    return true;
  }

  void Round() {
    Meddle();
    model_.now += std::chrono::seconds(3);
    story_ += " look";
    const Plan plan = model_.Look();
    if (plan.step != Step::kNone && !model_.behind()) {
      // Only content that came and went unseen can leave it in doubt, and only after an edit.
      EXPECT_TRUE(model_.in_pods != model_.used || (in_doubt_ && edited_))
          << "a needless restart:" << story_;
    }
    if (Chance(2)) model_.Store();
    if (Crashes()) return;
    if (plan.step != Step::kNone && model_.Patch(plan)) {
      story_ += " patch";
      edited_ = false;
      if (Crashes()) return;
      if (Chance(8)) return;  // The answer is lost.
      model_.HearOfPatch(plan);
      if (Crashes()) return;
    }
    story_ += " close";
    model_.CloseRound();
    if (plan.step == Step::kNone && !plan.wake) in_doubt_ = false;
  }

  std::mt19937_64 random_;
  Model model_;
  std::string story_;
  bool calm_ = false;
  bool in_doubt_ = false;
  bool edited_ = false;  // Since the last restart.
};

TEST(ReloaderSimulation, NoChangeIsMissedAndNoneRestartsTwice) {
  const uint64_t first = test::NumberIn("HOTCONF_SEED", 1);
  const uint64_t end = first + test::NumberIn("HOTCONF_SEEDS", 200);
  for (uint64_t seed = first; seed < end && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "HOTCONF_SEED=" << seed);
    Simulation(seed).Run();
  }
}

}  // namespace
}  // namespace hotconf::reloader
