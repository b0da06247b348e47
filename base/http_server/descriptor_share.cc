#include "base/http_server/descriptor_share.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>

namespace hotconf::http {
namespace {

// Half of the descriptors, and at least this many, are left for sources, outputs and commands.
constexpr size_t kLeastReserve = 64;
constexpr size_t kLeastShare = 4;

std::atomic<size_t> descriptor_shares = 0;

}  // namespace

DescriptorShare::DescriptorShare() { ++descriptor_shares; }

DescriptorShare::~DescriptorShare() { --descriptor_shares; }

size_t DescriptorShare::size() const {
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  const size_t all = limit.rlim_cur;
  const size_t budget = std::min(all / 2, all - std::min(all, kLeastReserve));
  return std::max(budget / descriptor_shares, kLeastShare);
}

}  // namespace hotconf::http
