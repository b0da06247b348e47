#include "agent/engine/rollout/decision.h"

#include <gtest/gtest.h>

#include <chrono>

#include "base/core/json.h"

namespace hotconf::rollout {
namespace {

using std::chrono::minutes;

// As release 0.1.0 saved it, for a node that has `old` and has seen `new` since noon.
constexpr const char* kRecordOfVersion1 = R"({
  "taken": "old", "takenSeen": "1970-01-01T00:00:00.000Z", "takenGeneration": 1, "lastGood": "",
  "waiting": "new", "waitingSeen": "2026-01-01T12:00:00.000Z",
  "failure": "", "failureRecorded": false})";

class DecisionTest : public ::testing::Test {
 protected:
  Decision DecideAt(Duration after_noon) {
    facts_.now = noon_ + after_noon;
    return Decide(node_, facts_);
  }

  void ReadLease(const kube::Lease& lease) { facts_.lease = *ReadLeaseState(lease, {"app"}); }

  const WallTime noon_ = ParseTime("2026-01-01T12:00:00Z").value();
  Node node_{RecordFromJson(*ParseJson(kRecordOfVersion1))};
  Facts facts_{.source = "app",
               .node = "late",
               .schedule = {{{}, {.after = minutes(20)}}},
               .wave = 1,
               .access = Facts::Access::kRead,
               .newest = "new",
               .at_hand = {"old", "new"},
               .in_force = true};
};

TEST_F(DecisionTest, KeepsTheClockOfVersion1) {
  const Decision early = DecideAt(minutes(19));
  EXPECT_EQ(early.keep, "old");
  EXPECT_EQ(early.status.due, noon_ + minutes(20));
  EXPECT_EQ(DecideAt(minutes(20)).leave, Decision::Leave::kYes);
}

TEST_F(DecisionTest, KeepsTheClockAndTheHaltOfASecretUnderItsNewDigest) {
  facts_.newest = "keyed";
  facts_.newest_in_v1 = "new";
  EXPECT_EQ(DecideAt(minutes(19)).status.due, noon_ + minutes(20));

  ReadLease({.annotations = {{"hotconf/halts", R"({"version": 1, "halts": [{"subject": "app",
      "digest": "new", "node": "canary", "reason": "ill", "time": "2026-01-01T12:01:00.000Z"}]})"}}});
  EXPECT_EQ(DecideAt(minutes(30)).status.state, RolloutStatus::State::kHalted);
  Amend(facts_.lease, node_, facts_);
  facts_.newest_in_v1 = "after an annotation";
  EXPECT_EQ(DecideAt(minutes(31)).status.state, RolloutStatus::State::kHalted);
}

TEST_F(DecisionTest, WritesAHaltThatVersion1Owed) {
  Json saved = *ParseJson(kRecordOfVersion1);
  saved["failure"] = "verify failed";
  node_ = {RecordFromJson(saved)};
  DecideAt(minutes(1));
  Amend(facts_.lease, node_, facts_);
  ASSERT_NE(facts_.lease.HaltOf("old"), nullptr);
  EXPECT_EQ(facts_.lease.HaltOf("old")->reason, "verify failed");
}

TEST_F(DecisionTest, APauseStopsTheClock) {
  facts_.lease.SetPaused(true, noon_ + minutes(5));
  EXPECT_EQ(DecideAt(minutes(30)).leave, Decision::Leave::kNo);
  facts_.lease.SetPaused(false, noon_ + minutes(35));
  EXPECT_EQ(DecideAt(minutes(36)).status.due, noon_ + minutes(50));
}

TEST_F(DecisionTest, WhatIsStoredIsReadBackWhole) {
  LeaseState& state = facts_.lease;
  state = {.halts = {{"app", "bad", "canary", "ill", noon_}},
           .joint = {"bad"},
           .promoted = "other",
           .trials = {{"new", noon_, "canary", {{"canary", 0}}, "second"}},
           .good = {{"old", noon_, true, "hotconf-1", "late"}},
           .pauses = {{noon_, noon_ + minutes(1)}},
           .undo = Undo{"bad", "old"}};
  kube::Lease lease;
  WriteLeaseState(lease, {"app", "here"}, state, halt::kDefaultKept);
  EXPECT_EQ(*ReadLeaseState(lease, {"app", "here"}), state);
  EXPECT_TRUE(ReadLeaseState(lease, {"app", "elsewhere"})->good.empty());

  DecideAt(minutes(2));
  Record& record = node_.record;
  record.earlier = {{"older", noon_, noon_, std::vector<std::string>{"out"}, "older", true, true,
                     true, true, true, true}};
  record.failure = {Failure::Stage::kToBeRetried, "new", "ill", "out", noon_, true, true};
  EXPECT_EQ(RecordFromJson(ToJson(record)), record);
}

}  // namespace
}  // namespace hotconf::rollout
