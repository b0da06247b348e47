// The admin API's reports as text for people.
#pragma once

#include <string>
#include <string_view>

#include "agent/role/command.h"
#include "base/core/json_fwd.h"

namespace hotconf {

// The errors of a report's list.
Errors ErrorsIn(const Json& list);
// A remark for each output that does not have what a report shows.
Errors NotDeliveredIn(const Json& report);

// "1 key", "2 keys".
std::string Counted(size_t count, std::string_view noun);

// Prints the report of `check` or of a reload, as JSON or with `summary` as the line for success.
// Returns its exit code.
ExitCode ShowVerdict(const Json& report, const Arguments& arguments, std::string_view summary);

void ShowStatus(const Json& status);
void ShowConfig(const Json& config);
void ShowExplanation(const Json& explanation);
void ShowHistory(const Json& history);
void ShowDiff(const Json& diff);

}  // namespace hotconf
