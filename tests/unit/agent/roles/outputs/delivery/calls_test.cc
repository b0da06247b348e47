// The pace of calls, which the simulation leaves open.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "agent/roles/outputs/delivery/delivery.h"

namespace hotconf::delivery {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// An output without a folder, so that calls are all there is to do.
class Calls : public ::testing::Test {
 protected:
  void Start(Settings settings) {
    delivery_ = Delivery(std::move(settings));
    Advance(0s);
  }

  void Change() {
    ++generation_;
    Apply(delivery_, Offer{{.id = std::to_string(generation_), .generation = generation_}}, now_);
    Advance(0s);
  }

  // Answers the oldest call in flight.
  void Answer(bool ok, Duration after = 0s) {
    now_ += after;
    Apply(delivery_, Finished{calls_.at(answered_++).id, Answered{ok, true, ok ? "" : "sorry"}},
          now_);
    Advance(0s);
  }

  void EndSave() {
    Apply(delivery_, Finished{std::exchange(save_, 0), Done{}}, now_);
    Advance(0s);
  }

  void Advance(Duration time) {
    now_ += time;
    for (Work work; !(work = Next(delivery_, now_)).start.empty();) {
      for (const Job& job : work.start) {
        Apply(delivery_, Started{job}, now_);
        if (job.task == Task::kLook) Apply(delivery_, Finished{job.id, Looked{}}, now_);
        if (job.task == Task::kStage) Apply(delivery_, Finished{job.id, Staged{}}, now_);
        if (job.task == Task::kCall) calls_.push_back(job);
        if (job.task == Task::kSave) save_ = job.id;
      }
    }
  }

  // Of each call so far: its target, and the generation that it was for.
  std::vector<std::string> Made() const {
    std::vector<std::string> made;
    for (const Job& job : calls_) {
      made.push_back(delivery_.settings.notify[job.target].id + job.version.value().id);
    }
    return made;
  }

  Delivery delivery_{{}};
  TimePoint now_ = TimePoint() + 24h;
  uint64_t generation_ = 0;
  std::vector<Job> calls_;
  size_t answered_ = 0;
  JobId save_ = 0;  // The one in flight, if any.
};

TEST_F(Calls, OneIsInFlightAndOneWaits) {
  Start({.notify = {{"a"}}, .pace = {.quiet = 0s}});
  for (int i = 0; i < 5; ++i) Change();
  EXPECT_EQ(StatusOf(delivery_).acknowledged, 0);
  Answer(true);
  EXPECT_EQ(StatusOf(delivery_).acknowledged, 1);
  Answer(true);
  EXPECT_THAT(Made(), ElementsAre("a1", "a5"));
  EXPECT_EQ(StatusOf(delivery_).state, OutputState::kDelivered);
}

TEST_F(Calls, OneWaitsUntilTheRecordShowsThatItIsOwedAndNoLonger) {
  Start({.notify = {{"a"}}, .pace = {.quiet = 0s}, .saves = true});
  Change();
  while (save_ != 0) EndSave();
  Answer(true);
  Change();  // While "accepted" is being saved.
  EndSave();
  EXPECT_THAT(Made(), ElementsAre("a1"));
  EndSave();
  EXPECT_THAT(Made(), ElementsAre("a1", "a2"));

  Answer(true);
  while (save_ != 0) EndSave();
  Change();
  EXPECT_THAT(Made(), ElementsAre("a1", "a2"));
  EndSave();
  EXPECT_NE(save_, 0) << "the save of the new content's id is still to end";
  EXPECT_THAT(Made(), ElementsAre("a1", "a2", "a3"));
}

TEST_F(Calls, TheFirstGoesAtOnceAndABurstByTheMaximumDelay) {
  Start({.notify = {{"a"}}, .pace = {.quiet = 1h, .max_delay = 5s}});
  Change();
  Answer(true);
  Change();
  Answer(true);
  Change();
  Advance(4s);
  Change();
  EXPECT_THAT(Made(), ElementsAre("a1", "a2"));
  Advance(1s);
  EXPECT_THAT(Made(), ElementsAre("a1", "a2", "a4"));
}

TEST_F(Calls, EachChangeHasItsOwnAttempts) {
  Start({.notify = {{.id = "a", .attempts = 2}}, .pace = {.quiet = 0s}});
  for (int change = 0; change < 2; ++change) {
    Change();
    for (int attempt = 0; attempt < 2; ++attempt) {
      Answer(false);
      Advance(1h);
    }
  }
  EXPECT_THAT(Made(), ElementsAre("a1", "a1", "a2", "a2"));
  EXPECT_THAT(StatusOf(delivery_).errors, ElementsAre(HasSubstr("sorry (no attempts left")));
}

TEST_F(Calls, InOrderATargetWaitsForTheOneBefore) {
  Start({.notify = {{"a"}, {"b"}}, .in_order = true});
  Change();
  Answer(false);
  Advance(1h);
  Answer(true);
  EXPECT_THAT(Made(), ElementsAre("a1", "a1", "b1"));
}

TEST_F(Calls, ATimeoutDoublesUntilACallIsQuickAgain) {
  Start({.notify = {{.id = "a", .timeout = 30s}}, .pace = {.quiet = 0s}});
  Change();
  Answer(false, 30s);
  Advance(1h);
  Answer(true, 34s);
  Change();
  Answer(true, 1s);
  Change();
  std::vector<Duration> timeouts;
  for (const Job& job : calls_) timeouts.push_back(job.timeout);
  EXPECT_THAT(timeouts, ElementsAre(30s, 60s, 60s, 30s));
  EXPECT_THAT(StatusOf(delivery_).errors, IsEmpty());
}

}  // namespace
}  // namespace hotconf::delivery
