#include <functional>

#include "model.h"

namespace hotconf::reloader {
namespace {

using std::chrono_literals::operator""h;
using std::chrono_literals::operator""s;

TEST(ReloaderDecision, WithoutThePastItGoesByTimestampsAndRestartsInDoubt) {
  const struct {
    std::string_view name;
    std::function<void(Model&)> while_down;
    Step step;
  } cases[] = {
      {"nothing", [](Model&) {}, Step::kNone},
      {"an edit", [](Model& m) { m.Edit("a", "1"); }, Step::kEditTemplate},
      {"an unused key", [](Model& m) { m.Edit("a", "0", "x"); }, Step::kNone},
      {"there and back",
       [](Model& m) {
         m.Edit("a", "1");
         m.Edit("a", "0");
       },
       Step::kNone},
      {"rolled later",
       [](Model& m) {
         m.Edit("a", "1");
         m.now += 1s;
         m.Roll();
       },
       Step::kNone},
      {"rolled in that second",
       [](Model& m) {
         m.Edit("a", "1");
         m.Roll();
       },
       Step::kEditTemplate},
      {"rolled before, and scaled later",
       [](Model& m) {
         m.Roll();
         m.now += 1s;
         m.Edit("a", "1");
         m.now += 1s;
         m.Scale(2);
       },
       Step::kEditTemplate},
      {"rolled between there and back",
       [](Model& m) {
         m.Edit("a", "1");
         m.Roll();
         m.Edit("a", "0");
       },
       Step::kEditTemplate},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.name);
    Model model;
    model.compacted = true;
    model.Round();
    model.Crash();
    test.while_down(model);
    model.Start();
    EXPECT_EQ(model.Round().step, test.step);
    EXPECT_EQ(model.Round().step, Step::kNone);
  }
}

TEST(ReloaderDecision, ASourceThatIsNeverQuietStillRestartsItsWorkload) {
  Model model;
  model.Round();
  int edits = 0;
  do {
    model.Edit("a", std::to_string(++edits));
  } while (model.Round(1s).step == Step::kNone && edits < 100);
  EXPECT_EQ(edits, 10);
}

TEST(ReloaderDecision, ARestartIsOwedAgainIfTheRolloutThatStoodInForItIsUndone) {
  const struct {
    std::string_view name;
    int rollouts, old_pods;
    Step step;
  } cases[] = {
      {"finished", 1, 0, Step::kNone},
      {"stuck", 1, 1, Step::kEditTemplate},
      {"stuck three times", 3, 1, Step::kEditTemplate},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.name);
    Model model;
    model.Round();
    const auto undo = [&model, spec = model.deployment["spec"]] {
      Json next = model.deployment;
      next["spec"] = spec;
      model.Write(next);
    };
    model.Edit("a", "1");
    for (int rollout = 0; rollout < test.rollouts; ++rollout) {
      model.Roll();
      model.ReportOldPods(test.old_pods);
      EXPECT_EQ(model.Round().step, Step::kNone);
    }
    model.Crash();
    model.Start();
    undo();
    EXPECT_EQ(model.Round().step, test.step);
    undo();  // Of hotconf's own restart, which is not made again.
    EXPECT_EQ(model.Round().step, Step::kNone);
  }
}

TEST(ReloaderDecision, ARestartThatWentIntoAStuckRolloutIsOwedAgainOnceThatIsUndone) {
  Model model;
  model.Round();
  const Json spec = model.deployment["spec"];
  model.Roll();
  model.ReportOldPods(1);
  model.Round();
  model.Edit("a", "1");
  for (const Step step : {Step::kEditTemplate, Step::kEditTemplate, Step::kNone}) {
    EXPECT_EQ(model.Round().step, step);
    Json undone = model.deployment;
    undone["spec"] = spec;
    model.Write(undone);
  }
}

TEST(ReloaderDecision, PodsThatWereAddedDuringAHoldAreBehindAfterARevert) {
  for (const int replicas : {1, 2, 3}) {
    SCOPED_TRACE(replicas);
    Model model;
    model.Scale(2);
    model.Annotate("hotconf/restart-window", "Mon 14:00-15:00");
    model.Round();
    model.Edit("a", "1");
    model.Round();
    model.Scale(replicas);
    model.Round();
    model.Edit("a", "0");
    model.Round();
    EXPECT_EQ(model.Round(2h).step, replicas > 2 ? Step::kEditTemplate : Step::kNone);
  }
}

TEST(ReloaderDecision, ANewDefaultInTheTemplateIsNoRollout) {
  Model model;
  model.Annotate("hotconf/restart-window", "Mon 14:00-15:00");
  model.Round();
  model.Edit("a", "1");
  EXPECT_EQ(model.Round().wake, ParseTime("2030-01-07T14:00:00Z"));
  model.deployment["spec"]["template"]["spec"]["newDefault"] = true;
  EXPECT_EQ(model.Round().step, Step::kNone);
  EXPECT_EQ(model.Round(2h).step, Step::kEditTemplate);
}

TEST(ReloaderDecision, APauseEndsOnePeriodAfterTheFirstChange) {
  Model model;
  model.Annotate(model.settings.names.pause_period, "10s");
  model.Round();
  model.Edit("a", "1");
  EXPECT_TRUE(model.Round().pause);
  model.Edit("b", "1");
  const Plan second = model.Round(9s);
  EXPECT_EQ(second.step, Step::kEditTemplate);
  EXPECT_FALSE(second.pause);
  EXPECT_EQ(model.Round(1s).step, Step::kResume);
  EXPECT_FALSE(model.deployment["spec"].contains("paused"));

  model.Merge({{"spec", {{"paused", true}}}});
  EXPECT_EQ(model.Round(1h).step, Step::kNone);
  for (const char* began : {"yesterday", "2099-01-01T00:00:00Z"}) {
    model.Merge({{"spec", {{"paused", true}}}});
    model.Annotate(model.settings.names.paused_at, began);
    EXPECT_EQ(model.Round().step, Step::kResume) << began;
  }
}

TEST(ReloaderDecision, AnEditThatIsOwedWhenAPauseEndsJoinsItsRollout) {
  for (const bool down : {false, true}) {
    SCOPED_TRACE(down);
    Model model;
    model.Annotate(model.settings.names.pause_period, "10s");
    model.Round();
    model.Edit("a", "1");
    EXPECT_TRUE(model.Round().pause);
    if (down) model.Crash();
    model.now += 9s;
    model.Edit("a", "2");
    if (down) model.Start();
    EXPECT_EQ(model.Round(1s).step, Step::kEditTemplate);
    EXPECT_FALSE(model.deployment["spec"].contains("paused"));
    EXPECT_EQ(model.Round().step, Step::kNone);
  }
}

TEST(ReloaderDecision, APauseRollsNothingOutOutsideTheWindow) {
  Model model;
  model.Annotate(model.settings.names.pause_period, "1h");
  model.Annotate("hotconf/restart-window", "Mon 12:00-14:00");
  model.Round();
  const Json before = model.deployment["spec"];
  model.Edit("a", "1");
  EXPECT_TRUE(model.Round().pause);
  EXPECT_EQ(model.Round().step, Step::kNone);
  model.Crash();
  model.Start();
  EXPECT_EQ(model.Round(3h).step, Step::kResume);
  EXPECT_EQ(model.deployment["spec"], before);

  // The restart is still owed, and this window is too short for a pause.
  model.Annotate("hotconf/restart-window", "Mon 16:00-16:30");
  EXPECT_EQ(model.Round().step, Step::kNone);
  EXPECT_EQ(model.Round(1h).step, Step::kEditTemplate);
  EXPECT_FALSE(model.deployment["spec"].contains("paused"));
}

TEST(ReloaderDecision, APauseThatAnotherHandEndsIsNotBegunAgain) {
  for (const bool unstamped : {false, true}) {
    SCOPED_TRACE(unstamped);
    Model model;
    model.Annotate(model.settings.names.pause_period, "1h");
    model.Annotate("hotconf/restart-window", "00:00-24:00");
    model.Round();
    model.Edit("a", "1");
    EXPECT_TRUE(model.Round().pause);
    model.Merge({{"spec", {{"paused", nullptr}}}});
    if (unstamped) model.Annotate(model.settings.names.paused_at, nullptr);
    model.Round();
    model.Round();
    EXPECT_EQ(model.in_pods, model.used);
    EXPECT_FALSE(model.deployment["spec"].contains("paused"));
  }
}

TEST(ReloaderDecision, AMarkerThatIsStrippedDuringThePauseIsWrittenAgain) {
  for (const bool resumed : {false, true}) {
    SCOPED_TRACE(resumed);
    Model model;
    model.Annotate(model.settings.names.pause_period, "10s");
    model.Round();
    const Json before = model.deployment["spec"]["template"];
    model.Edit("a", "1");
    EXPECT_TRUE(model.Round().pause);
    model.Merge({{"spec", {{"template", before}, {"paused", resumed ? Json() : Json(true)}}}});
    model.Crash();
    model.Start();
    for (int round = 0; round < 5; ++round) EXPECT_FALSE(model.Round().pause);
    EXPECT_NE(model.deployment["spec"]["template"], before);
    EXPECT_FALSE(model.deployment["spec"].contains("paused"));
  }
}

TEST(ReloaderWindow, OpensAtTheNextOfItsTimes) {
  // 2030-01-07 is a Monday.
  const struct {
    std::string text, now, opens;
  } cases[] = {
      {"Mon-Fri 02:00-04:00", "07T01:59", "07T02:00"},
      {"Mon-Fri 02:00-04:00", "07T03:59", "07T03:59"},
      {"Mon-Fri 02:00-04:00", "07T04:00", "08T02:00"},
      {"mon-FRI 2:00 - 4:00 utc", "11T05:00", "14T02:00"},
      {"Sun 22:00-02:00", "07T01:00", "07T01:00"},
      {"Mon 22:00-02:00", "07T01:00", "07T22:00"},
      {"Sat-Tue 10:00-11:00", "08T12:00", "12T10:00"},
      {"Tuesday, Thurs 10:00-11:00", "08T12:00", "10T10:00"},
      {"23:00-00:00", "13T23:59", "13T23:59"},
      {"Wed 00:00-24:00; Tue 09:00-10:00", "07T00:00", "08T09:00"},
  };
  const auto time = [](const std::string& text) { return *ParseTime("2030-01-" + text + ":00Z"); };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.text);
    const Result<Window> window = Window::Parse(test.text);
    ASSERT_TRUE(window.ok());
    EXPECT_EQ(window->NextOpen(time(test.now)), time(test.opens));
  }
}

TEST(ReloaderWindow, RefusesWhatIsUnclear) {
  for (const char* text :
       {"Mon", "Mo 01:00-02:00", "Mon- 01:00-02:00", "Mon 01:00", "25:00-26:00", "01:60-02:00",
        "01:00-24:01", "01:00-01:00", "01:00-02:00 CET", "1-5 01:00-02:00", "01:00-02:00;"}) {
    EXPECT_FALSE(Window::Parse(text).ok()) << text;
  }
}

}  // namespace
}  // namespace hotconf::reloader
