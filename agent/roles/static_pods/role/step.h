// What can be done to one component on the disk. See Slot for each.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "agent/halt/halt.h"

namespace hotconf::staticpods {

struct BeginStep {
  std::string digest;
  bool ill = false;  // The node fails a probe already, so a failure will prove nothing.
};
struct ConfirmStep {
  uint64_t serial = 0;
};
struct RestoreStep {
  uint64_t serial = 0;
  std::optional<halt::Halt> failure;  // Without a digest. None if nothing was tried.
};
struct ForgetFailureStep {};
struct ForgetInconclusiveStep {};

struct Step {
  std::string component;
  std::variant<BeginStep, ConfirmStep, RestoreStep, ForgetFailureStep, ForgetInconclusiveStep>
      action;
};

}  // namespace hotconf::staticpods
