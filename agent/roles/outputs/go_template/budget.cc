#include "agent/roles/outputs/go_template/budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "agent/roles/outputs/go_template/fault.h"

namespace hotconf::go_template {
namespace {

constexpr size_t kStepsPerNode = 5;
// It is the stack that sets this one, so no setting raises it.
constexpr size_t kMaxLevels = 500;

}  // namespace

Budget::Level::Level(Budget& budget) : budget_(budget) {
  if (budget.depth_ == kMaxLevels) {
    FailAt(0, fmt::format("recurses or nests past the depth limit of {}", kMaxLevels),
           ErrorCode::kLimit);
  }
  ++budget.depth_;
}

Budget::Budget(const Limits& limits)
    : limits_(limits),
      left_(std::min<size_t>(limits.nodes, UINT32_MAX) * kStepsPerNode * kStepBytes) {}

void Budget::Exhausted() const {
  FailAt(0,
         fmt::format("takes more steps than the limit of {}; if that is intended, raise "
                     "limits.nodes in the agent file, which allows {} for each",
                     limits_.nodes * kStepsPerNode, kStepsPerNode),
         ErrorCode::kLimit);
}

void Buffer::Admit(size_t bytes) {
  const size_t limit = budget_.limits().entry_bytes;
  if (bytes > limit - text_.size()) throw Fault{OverLimit("fills more bytes", "entryBytes", limit)};
  // Adding takes time even where it adds little.
  budget_.Make(std::max<size_t>(bytes, Budget::kStepBytes / 4));
}

}  // namespace hotconf::go_template
