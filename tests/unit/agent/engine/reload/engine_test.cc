#include "agent/engine/reload/engine.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/http_client/http_client.h"
#include "sources.h"
#include "tests/unit/support/files.h"
#include "tests/unit/support/wait.h"

namespace hotconf {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class EngineTest : public ::testing::Test {
 protected:
  EngineConfig ConfigWith(std::string_view sources) const {
    Schema schema;
    schema.keys["port"] = {.name = "port", .reloadable = false};
    return {.rules = std::make_shared<const Rules>(Rules{.schema = schema}),
            .sources = test::SourcesIn(sources, temp_.path())};
  }

  void Start(Engine::Options options = {}) {
    engine_.emplace(loop_, http_, log_, ConfigWith("[{file: app.yaml}]"), std::move(options));
    ASSERT_TRUE(test::RunUntil(loop_, [this] { return engine_->Status().waiting_for.empty(); }));
  }

  void Edit(std::string_view text) const {
    std::filesystem::rename(temp_.Write("draft", text), temp_.path() / "app.yaml");
  }

  std::string ValueOf(std::string_view key) const {
    const Value* value = engine_->store().Current()->Find(key);
    return value != nullptr ? value->text() : "";
  }

  bool Becomes(std::string_view key, std::string_view text) {
    return test::RunUntil(loop_, [&] { return ValueOf(key) == text; });
  }

  // Calls a method of the engine whose last parameter is a Done.
  template <typename Method, typename... Args>
  ReloadOutcome Ask(Method method, Args... args) {
    std::optional<ReloadOutcome> answer;
    std::invoke(method, *engine_, std::move(args)...,
                [&answer](const ReloadOutcome& outcome) { answer = outcome; });
    EXPECT_FALSE(answer) << "answered inside the call";
    EXPECT_TRUE(test::RunUntil(loop_, [&answer] { return answer.has_value(); }));
    return answer.value_or(ReloadOutcome{});
  }

  const test::TempDir temp_;
  Log log_;
  Loop loop_;
  net::HttpClient http_{loop_};
  std::unique_ptr<StateDir> state_;
  std::optional<Engine> engine_;
};

TEST_F(EngineTest, TellsOfAGenerationOnlyOnceTheHistoryHasIt) {
  std::vector<std::pair<uint64_t, uint64_t>> told;
  Edit("a: 1");
  Start({.on_snapshot = [&](const SnapshotPtr& snapshot) {
    const auto& attempts = engine_->history().attempts();
    told.emplace_back(snapshot->generation, attempts.empty() ? 0 : attempts.back()->generation);
  }});
  Edit("a: 2");
  ASSERT_TRUE(Becomes("a", "2"));
  EXPECT_THAT(told, ElementsAre(std::pair(1, 1), std::pair(2, 2)));
}

TEST_F(EngineTest, KeepsTheLastGoodValuesThroughABadEdit) {
  Edit("a: 1");
  Start();
  Edit("a: [");
  ASSERT_TRUE(test::RunUntil(loop_, [&] { return engine_->Status().last_rejection.has_value(); }));
  EXPECT_EQ(ValueOf("a"), "1");
  EXPECT_EQ(engine_->Status(StatusDetail::kFull).sources.at(0).objects.at(0).state,
            ObjectState::kRejected);
  Edit("a: 2");
  ASSERT_TRUE(Becomes("a", "2"));
  EXPECT_FALSE(engine_->Status().last_rejection);
}

TEST_F(EngineTest, TakesARequestFromACallbackInALaterTurn) {
  bool inside = false;
  Edit("port: 1");
  Start({.on_snapshot = [&](const SnapshotPtr& snapshot) {
    EXPECT_FALSE(std::exchange(inside, true));
    if (!snapshot->holds.empty()) engine_->Release(nullptr);
    EXPECT_EQ(engine_->store().Current(), snapshot);
    inside = false;
  }});
  Edit("port: 2");
  EXPECT_TRUE(Becomes("port", "2"));
  EXPECT_EQ(engine_->Status().counts.held, 1);
}

TEST_F(EngineTest, AdoptsOtherSourcesWholeOrNotAtAll) {
  int adoptions = 0;
  const auto adopted = [&adoptions](const rollout::FleetOptions&) { ++adoptions; };
  const EngineConfig other = ConfigWith("[{file: other.yaml}]");
  Edit("a: 1");
  Start();
  temp_.Write("other.yaml", "a: [");
  const auto reconfigure = [](Engine& engine, auto&&... args) { engine.Reconfigure(args...); };
  EXPECT_EQ(Ask(reconfigure, other, adopted).errors.size(), 1);
  EXPECT_EQ(adoptions, 0);
  Edit("a: 2");
  ASSERT_TRUE(Becomes("a", "2"));

  temp_.Write("other.yaml", "a: 3");
  EXPECT_THAT(Ask(reconfigure, other, adopted).errors, IsEmpty());
  EXPECT_EQ(adoptions, 1);
  EXPECT_EQ(ValueOf("a"), "3");
}

TEST_F(EngineTest, WithHotRefreshOffOnlyAReloadTakesAChange) {
  Edit("{a: 1, service.enableConfigHotRefresh: false}");
  Start();
  Edit("{a: 2, service.enableConfigHotRefresh: false}");
  ASSERT_TRUE(test::RunUntil(
      loop_, [this] { return !engine_->Status(StatusDetail::kFull).sources.at(0).notes.empty(); }));
  EXPECT_EQ(ValueOf("a"), "1");
  EXPECT_THAT(Ask(&Engine::Reload).errors, IsEmpty());
  EXPECT_EQ(ValueOf("a"), "2");
}

TEST_F(EngineTest, ARollbackIsSavedBeforeItIsAnsweredAndLastsUntilResume) {
  state_ = *StateDir::Open(temp_.path() / "state");
  Edit("a: 1");
  Start({.state = state_.get()});
  Edit("a: 2");
  ASSERT_TRUE(Becomes("a", "2"));
  EXPECT_EQ(Ask(&Engine::Rollback, 9).errors.at(0).code, ErrorCode::kNotFound);
  EXPECT_THAT(Ask(&Engine::Rollback, 1).errors, IsEmpty());
  EXPECT_EQ(engine_->Status().saved_generation, 3);

  engine_.reset();
  state_.reset();
  state_ = *StateDir::Open(temp_.path() / "state");
  Start({.state = state_.get()});
  EXPECT_EQ(ValueOf("a"), "1");
  EXPECT_EQ(Ask(&Engine::Resume).snapshot->generation, 4);
  EXPECT_EQ(ValueOf("a"), "2");
}

}  // namespace
}  // namespace hotconf
