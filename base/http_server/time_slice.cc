#include "base/http_server/time_slice.h"

#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace hotconf::http {
namespace {

// The kernel's sched_attr, whose header clashes with glibc's before 2.41.
struct SchedulingAttributes {
  uint32_t size;
  uint32_t policy;
  uint64_t flags;
  int32_t nice;
  uint32_t priority;
  uint64_t runtime_ns;
  uint64_t deadline_ns;
  uint64_t period_ns;
};

constexpr uint64_t kShortestSliceNs = 100'000;

}  // namespace

void AskForShortSlices() {
  SchedulingAttributes attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0) return;
  if (attributes.policy != SCHED_NORMAL) return;  // The operator has chosen another.
  // Resetting would also take a raised priority from the threads that this one starts.
  if (attributes.nice >= 0) attributes.flags = SCHED_FLAG_RESET_ON_FORK;
  attributes.runtime_ns = kShortestSliceNs;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace hotconf::http
