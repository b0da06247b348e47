// The JSON that the admin API and `check` give. Every secret is redacted here.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "agent/host/runtime/agent.h"
#include "base/core/json_fwd.h"

namespace hotconf::admin {

// Any thread.
Json ValuesJson(const Snapshot& snapshot);
Json HoldsJson(const std::vector<Hold>& holds);
Json ConfigReport(const Snapshot& snapshot, bool with_origins);
Json HistoryReport(const History& history);
Result<Json> ExplainReport(const Snapshot& snapshot, std::string_view key);
Result<Json> DiffReport(const History& history, const Snapshot& current, uint64_t from,
                        uint64_t to);

// Control loop only.
Json StatusReport(const Agent& agent);
Json OutcomeReport(const Agent& agent, const ReloadOutcome& outcome);

}  // namespace hotconf::admin
