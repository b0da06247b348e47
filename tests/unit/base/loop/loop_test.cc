#include "base/loop/loop.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/loop/timer.h"
#include "base/loop/worker.h"
#include "tests/unit/support/wait.h"

namespace hotconf {
namespace {

TEST(Loop, RunsTasksFromAnotherThreadInOrderBeforeItStops) {
  Loop loop;
  std::vector<int> ran;
  std::thread poster([&] {
    for (int i = 0; i < 1000; ++i) loop.Post([&ran, i] { ran.push_back(i); });
    loop.Stop();
  });
  loop.Run();
  poster.join();
  EXPECT_EQ(ran.size(), 1000U);
  EXPECT_TRUE(std::ranges::is_sorted(ran));
}

TEST(Timer, MayBeDestroyedByItsOwnCallback) {
  Loop loop;
  auto timer = std::make_unique<Timer>(loop);
  std::string kept;
  timer->Repeat(Duration(1), [&, text = std::string(100, 'x')] {
    timer.reset();
    kept = text;
  });
  ASSERT_TRUE(test::RunUntil(loop, [&] { return !timer; }));
  EXPECT_EQ(kept.size(), 100U);
}

TEST(Backoff, DoublesUpToItsLongestWithJitter) {
  Backoff backoff(Duration(1000), Duration(4000));
  for (const int step : {1000, 2000, 4000, 4000}) {
    const Duration delay = backoff.Next();
    EXPECT_GE(delay.count(), step / 2);
    EXPECT_LE(delay.count(), step);
  }
}

TEST(Worker, TakesNoneOfTheProgramsSignalsAndLeavesItsMakersMaskAlone) {
  const auto blocks_sigterm = [] {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    return sigismember(&mask, SIGTERM) == 1;
  };
  Loop loop;
  Worker worker(loop);
  worker.Submit(blocks_sigterm, [&loop](bool blocked) {
    EXPECT_TRUE(blocked);
    loop.Stop();
  });
  loop.Run();
  EXPECT_FALSE(blocks_sigterm());
}

TEST(Worker, OnceDestroyedHasFinishedItsJobsButDeliversNothing) {
  Loop loop;
  int worked = 0;
  int delivered = 0;
  {
    Worker worker(loop);
    worker.Submit([&worked] { return ++worked; }, [&delivered](int n) { delivered = n; });
    ASSERT_TRUE(test::RunUntil(loop, [&] { return delivered == 1; }));
    worker.Submit([&worked] { return ++worked; }, [&delivered](int n) { delivered = n; });
  }
  loop.Stop();
  loop.Run();
  EXPECT_EQ(worked, 2);
  EXPECT_EQ(delivered, 1);
}

#ifndef NDEBUG
TEST(LoopDeathTest, AbortsWhenAnotherThreadUsesWhatBelongsToARunningLoop) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Loop loop;
  auto timer = std::make_unique<Timer>(loop);
  auto worker = std::make_unique<Worker>(loop);
  const auto from_another_thread = [&loop](const std::function<void()>& use) {
    loop.Post([&use] { std::thread(use).join(); });
    loop.Stop();
    loop.Run();
  };
  const std::function<void()> misuses[] = {
      [&] { timer->Start(Duration(1), [] {}); },
      [&] { timer->Stop(); },
      [&] { timer.reset(); },
      [&] { worker->Submit([] { return 0; }, [](int /*result*/) {}); },
      [&] { worker.reset(); },
      [&] { loop.Run(); },
  };
  for (const auto& misuse : misuses) EXPECT_DEATH(from_another_thread(misuse), "loop thread only");
}
#endif

}  // namespace
}  // namespace hotconf
