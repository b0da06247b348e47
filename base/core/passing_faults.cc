#include "base/core/passing_faults.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

namespace hotconf {
namespace {

constexpr std::array kPassingErrnos = {EMFILE,    ENFILE,       ENOMEM,       ENOBUFS,    EAGAIN,
                                       EINTR,     EIO,          ESTALE,       ETIMEDOUT,  ENOTCONN,
                                       EHOSTDOWN, EHOSTUNREACH, ECONNABORTED, ECONNRESET, EBUSY};

thread_local PassingFaults* innermost = nullptr;

}  // namespace

PassingFaults::PassingFaults() : outer_(std::exchange(innermost, this)) {}

PassingFaults::~PassingFaults() { innermost = outer_; }

void PassingFaults::Note(const Error& error, int number) {
  if (std::ranges::count(kPassingErrnos, number) == 0) return;
  for (PassingFaults* faults = innermost; faults != nullptr; faults = faults->outer_) {
    if (!faults->first_) faults->first_ = error;
  }
}

}  // namespace hotconf
