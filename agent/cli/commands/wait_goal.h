// What `hotconf wait` waits for, and how far a running agent is from it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/cli/commands/admin_client.h"
#include "config/source_object.h"

namespace hotconf {

// All that is set must hold, and the agent must be ready.
struct WaitGoal {
  std::optional<ObjectId> object;  // Without a namespace, one of that name in any.
  std::string version;
  std::string digest;
  std::string source;  // If set, `digest` is this source's.
  std::vector<std::pair<std::string, std::string>> values;
  uint64_t generation = 0;
  bool delivered = false;
};

struct WaitProgress {
  std::optional<ExitCode> end;  // Nothing while it is worth waiting.
  std::string reason;           // Unless it ended well: what stands in the way.
};

// The gravest of `parts`: a failure, then a restart, then a wait.
WaitProgress Worst(const std::vector<WaitProgress>& parts);

// May ask the agent more, through `client`.
WaitProgress ProgressTowards(const WaitGoal& goal, const Json& status, AdminClient& client);

// Follows the status by long poll, until `judge` ends that or `timeout` has passed. An agent that
// is not there yet, or restarts, is waited for too.
WaitProgress Await(const std::function<WaitProgress(const Json& status)>& judge, Duration timeout,
                   AdminClient& client);

}  // namespace hotconf
