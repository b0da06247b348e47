#include "base/http_server/time_slice.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <thread>

namespace hotconf::http {
namespace {

// The calling thread's, in nanoseconds. Zero before Linux 6.12, which has no such setting.
uint64_t Slice() {
  std::array<uint64_t, 6> attributes{};  // A sched_attr, whose fourth word is sched_runtime.
  EXPECT_EQ(syscall(SYS_sched_getattr, 0, attributes.data(), sizeof(attributes), 0), 0);
  return attributes[3];
}

TEST(TimeSlice, IsShortForTheThreadThatAsksAndNotForThoseItStarts) {
  const uint64_t usual = Slice();
  if (usual == 0) GTEST_SKIP() << "this kernel gives a thread no slice of its own";
  std::thread([usual] {
    AskForShortSlices();
    EXPECT_LT(Slice(), usual);
    std::thread([usual] { EXPECT_EQ(Slice(), usual); }).join();
  }).join();
}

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
