#include "base/http_server/time_slice.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/resource.h>

#include <thread>

namespace hotconf::http {
namespace {

// On Linux these settings belong to one thread, so the test's own is left as it was.
TEST(TimeSlice, KeepsThePriorityAndThePolicyThatTheOperatorChose) {
  std::thread([] {
    constexpr int kLowest = 19;
    ASSERT_EQ(setpriority(PRIO_PROCESS, 0, kLowest), 0);
    AskForShortSlices();
    EXPECT_EQ(getpriority(PRIO_PROCESS, 0), kLowest);
  }).join();
  std::thread([] {
    const sched_param none{};
    ASSERT_EQ(sched_setscheduler(0, SCHED_IDLE, &none), 0);
    AskForShortSlices();
    EXPECT_EQ(sched_getscheduler(0), SCHED_IDLE);
  }).join();
}

}  // namespace
}  // namespace hotconf::http
