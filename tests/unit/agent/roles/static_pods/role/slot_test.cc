#include "agent/roles/static_pods/role/slot.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "base/core/files.h"
#include "base/core/json.h"
#include "tests/unit/support/files.h"

namespace hotconf::staticpods {
namespace {

using ::testing::HasSubstr;

std::string PodText(const std::string& image) {
  return "{apiVersion: v1, kind: Pod, metadata: {name: c},\n"
         " spec: {containers: [{name: c, command: [run], image: " +
         image + "}]}}\n";
}

ComponentStatus Survey(Slot& slot, const Goal* goal) {
  slot.Settle(goal);
  return slot.Look(goal);
}

class SlotTest : public ::testing::Test {
 protected:
  Slot Open() const { return {"c", {.directory = file_.parent_path()}, dir_.path() / "state"}; }
  std::string OnDisk() const { return *ReadFile(file_, kMiB); }

  test::TempDir dir_;
  std::filesystem::path file_ = dir_.Write("manifests/c.yaml", PodText("old"));
  Goal goal_{.recipe = {.overlay = {.args = {{"v", {"2"}}}}}, .allow_unverified = true};
  Slot slot_ = Open();
};

TEST_F(SlotTest, AFailureRestoresTheBytesAndSurvivesARestart) {
  ASSERT_TRUE(slot_.Begin(goal_, false).ok());
  EXPECT_THAT(OnDisk(), HasSubstr("--v=2"));
  ASSERT_TRUE(
      slot_.Fail(Survey(slot_, &goal_).pending.value().serial, halt::Halt{.reason = "why"}).ok());
  EXPECT_EQ(OnDisk(), PodText("old"));
  Slot reopened = Open();
  const ComponentStatus status = Survey(reopened, &goal_);
  EXPECT_TRUE(status.pending.value().restoring);
  EXPECT_EQ(status.failure.value().digest, goal_.Digest());
}

TEST_F(SlotTest, AFailureOnAnIllNodeBlamesNothingEvenAfterARestart) {
  ASSERT_TRUE(slot_.Begin(goal_, true).ok());
  Slot reopened = Open();
  ASSERT_TRUE(reopened.Fail(Survey(reopened, &goal_).pending.value().serial, halt::Halt()).ok());
  EXPECT_EQ(OnDisk(), PodText("old"));
  const ComponentStatus status = Survey(reopened, &goal_);
  EXPECT_FALSE(status.failure);
  EXPECT_EQ(status.inconclusive, goal_.Digest());
}

TEST_F(SlotTest, AnUpgradeDuringATrialIsNotRolledBack) {
  ASSERT_TRUE(slot_.Begin(goal_, false).ok());
  const uint64_t serial = Survey(slot_, &goal_).pending.value().serial;
  dir_.Write("manifests/c.yaml", PodText("new"));
  ASSERT_TRUE(slot_.Fail(serial, halt::Halt()).ok());
  EXPECT_EQ(OnDisk(), PodText("new"));
  EXPECT_FALSE(Survey(slot_, &goal_).failure);
  ASSERT_TRUE(slot_.Begin(goal_, false).ok());
  EXPECT_THAT(OnDisk(), HasSubstr("image: new"));
}

TEST_F(SlotTest, AnEditThatIsTakenBackIsRestoredWithoutBlame) {
  ASSERT_TRUE(slot_.Begin(goal_, false).ok());
  const Goal nothing;
  const ComponentStatus status = Survey(slot_, &nothing);
  EXPECT_EQ(OnDisk(), PodText("old"));
  EXPECT_TRUE(status.pending.value().restoring);
  EXPECT_FALSE(status.failure);
}

TEST_F(SlotTest, AManifestThatIsEmptyOrMovedAwayIsLeftAlone) {
  ASSERT_TRUE(Survey(slot_, &goal_).differs);
  dir_.Write("manifests/c.yaml", "");
  ASSERT_TRUE(slot_.Begin(goal_, false).ok());
  EXPECT_EQ(OnDisk(), "");
  std::filesystem::remove(file_);
  ASSERT_TRUE(slot_.Begin(goal_, false).ok());
  EXPECT_FALSE(std::filesystem::exists(file_));
  EXPECT_THAT(ToString(Survey(slot_, &goal_).problems), HasSubstr("has gone"));
}

TEST_F(SlotTest, ADamagedLedgerStopsChanges) {
  dir_.Write("state/c.json", R"({"version": 1, "base": 5})");
  ASSERT_TRUE(slot_.Begin(goal_, false).ok());
  EXPECT_EQ(OnDisk(), PodText("old"));
  EXPECT_THAT(ToString(Survey(slot_, &goal_).problems), HasSubstr("is damaged"));
}

TEST(Ledger, Version1IsReadable) {
  const Json sample = R"({"version": 1, "base": "a", "written": "b", "removals": {"x/0": "y"},
      "trial": {"restoring": true, "digest": "d", "previous": null, "replaced": "c", "listeners": [7]},
      "failure": {"subject": "s", "digest": "d", "node": "n", "reason": "r",
                  "time": "2026-01-02T03:04:05.000Z"}})"_json;
  const Result<Ledger> ledger = Ledger::Decode(sample.dump());
  ASSERT_TRUE(ledger.ok());
  EXPECT_EQ(Json::parse(ledger->Encode()), sample);
}

TEST(Probes, AreResolvedAsTheKubeletDoes) {
  const Json pod = R"({"spec": {"hostNetwork": true, "containers": [{
      "ports": [{"name": "p", "containerPort": 7}],
      "livenessProbe": {"httpGet": {"port": "p", "path": "/livez", "scheme": "HTTPS"}},
      "readinessProbe": {"httpGet": {"host": "::", "port": 8, "path": "readyz"}},
      "startupProbe": {"httpGet": {"port": 7, "path": "/livez", "scheme": "HTTPS"}}}]}})"_json;
  const std::vector<Probe> probes = ProbesOf(pod, Json());
  ASSERT_EQ(probes.size(), 2U);
  EXPECT_EQ(probes[0].url, "https://127.0.0.1:7/livez");
  EXPECT_EQ(probes[1].url, "http://[::1]:8/readyz");
}

}  // namespace
}  // namespace hotconf::staticpods
