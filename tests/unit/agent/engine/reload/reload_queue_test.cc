#include "agent/engine/reload/reload_queue.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/http_client/http_client.h"
#include "sources.h"
#include "tests/unit/support/files.h"
#include "tests/unit/support/scripted_server.h"
#include "tests/unit/support/wait.h"

namespace hotconf {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr Duration kNever = std::chrono::hours(1);

class ReloadQueueTest : public ::testing::Test {
 protected:
  SourceSet Open(std::string_view yaml) {
    return SourceSet().Successor(
        test::SourcesIn(yaml, temp_.path()), /*share=*/false, [this](const SourceSpec& spec) {
          return std::make_shared<WatchedSource>(spec, Connections{loop_, http_}, nullptr,
                                                 std::make_shared<const Rules>(), log_.Get(""),
                                                 WatchedSource::Hooks{[](WatchedSource::Event) {}});
        });
  }

  ReloadRequest Await() {
    EXPECT_TRUE(test::RunUntil(loop_, [this] { return !queue_.empty(); }));
    return queue_.empty() ? ReloadRequest{} : queue_.Pop();
  }

  const test::TempDir temp_;
  Log log_;
  Loop loop_;
  net::HttpClient http_{loop_};
  int pushed_ = 0;
  ReloadQueue queue_{loop_, [this] { ++pushed_; }};
  const SourceSet running_ = Open("[{env: {prefix: HOTCONF_TEST_}}]");
};

TEST_F(ReloadQueueTest, OthersGoAheadOfAReloadThatWaitsForItsSources) {
  queue_.PushAfterRefresh({.trigger = Trigger::kReload}, running_, kNever);
  queue_.Push({.trigger = Trigger::kRollback});
  queue_.Push({.trigger = Trigger::kResume});
  EXPECT_EQ(Await().trigger, Trigger::kRollback);
  EXPECT_EQ(Await().trigger, Trigger::kResume);
  const ReloadRequest reload = Await();
  EXPECT_EQ(reload.trigger, Trigger::kReload);
  EXPECT_THAT(reload.unanswered, IsEmpty());
  EXPECT_EQ(pushed_, 3);
}

TEST_F(ReloadQueueTest, ANewerReloadStandsForAnOlderOneAndKeepsItsReplacement) {
  ReloadRequest older{.done = {nullptr}};
  older.replacement = std::make_unique<Replacement>(Replacement{.sources = Open("[{file: a}]")});
  const Replacement* replacement = older.replacement.get();
  queue_.PushAfterRefresh(std::move(older), running_, kNever);
  queue_.PushAfterRefresh({.done = {nullptr}}, running_, kNever);
  const ReloadRequest both = Await();
  EXPECT_EQ(both.replacement.get(), replacement);
  EXPECT_EQ(both.done.size(), 2);
  EXPECT_EQ(pushed_, 1);
}

TEST_F(ReloadQueueTest, NamesTheSourcesThatHadNotAnsweredByTheDeadline) {
  const test::ScriptedServer silent(loop_);
  const SourceSet sources = Open("[{name: slow, url: '" + silent.url() + "'}]");
  queue_.PushAfterRefresh({}, sources, std::chrono::milliseconds(1));
  EXPECT_THAT(Await().unanswered, ElementsAre("slow"));
}

}  // namespace
}  // namespace hotconf
