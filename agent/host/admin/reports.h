// The JSON that the admin API and `check` give. Every secret is redacted here.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "agent/host/runtime/agent.h"
#include "base/core/json_fwd.h"

namespace hotconf::admin {

enum class Audience {
  kOwner,   // On the private socket, or running the command.
  kAnyone,  // Over TCP. What not everyone could read at its source is redacted too.
};

// Any thread.
Json ValuesJson(const Snapshot& snapshot, Audience audience = Audience::kOwner);
Json HoldsJson(const std::vector<Hold>& holds, Audience audience = Audience::kOwner);
Json ConfigReport(const Snapshot& snapshot, bool with_origins, Audience audience);
// As text, which keeps the digits of numbers. Empty if it adds an error.
std::string TreeReport(const Snapshot& snapshot, Audience audience, Errors& errors);
Json HistoryReport(const History& history, Audience audience);
Result<Json> ExplainReport(const Snapshot& snapshot, std::string_view key,
                           const std::vector<OutputStatus>& outputs, Audience audience);
// The outputs that have kept the newest content out, or failed to put it in. If `among` is not
// null, only those that it names.
Json NotDelivered(const std::vector<OutputStatus>& outputs, const std::vector<std::string>* among);
Result<Json> DiffReport(const History& history, const Snapshot& current, uint64_t from, uint64_t to,
                        Audience audience);

// Control loop only.
Json StatusReport(const Agent& agent, Audience audience);
// For the owner, since nobody can ask for anything over TCP.
Json OutcomeReport(const Agent& agent, const ReloadOutcome& outcome);

}  // namespace hotconf::admin
