// Actions as the agent file gives them. Mistakes are reported through the Reader.
#pragma once

#include <filesystem>
#include <vector>

#include "agent/roles/action/action.h"
#include "agent/roles/action/courier.h"
#include "agent/roles/action/verifier.h"
#include "base/document/reader.h"

namespace hotconf::notify {

// What an action may rely on.
struct Surroundings {
  std::filesystem::path base;  // Where relative paths start and commands run.
  bool has_directory = false;
  bool has_kubernetes = false;
};

struct CheckOptions {
  Action action;
  Duration retry_after = std::chrono::minutes(1);  // Content that it refused. Zero: never.
};

// A list of arguments, or a mapping with `exec`.
CheckOptions ReadCheck(const Reader& from, const Surroundings& surroundings);
// One target or a list, each with `url`, `signal` or `exec`.
std::vector<Target> ReadNotify(const Reader& from, const Surroundings& surroundings);
// With `exec` or `rollout`.
Target ReadRestart(const Reader& from, const Surroundings& surroundings);
// With `url` or `exec`.
VerifyOptions ReadVerify(const Reader& from, const Surroundings& surroundings);

}  // namespace hotconf::notify
