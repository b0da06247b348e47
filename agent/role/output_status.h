// What is known of an output's delivery. Nothing here holds a secret.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/role/command.h"
#include "base/core/time.h"
#include "config/output_finding.h"

namespace hotconf {

enum class OutputState {
  kWaiting,  // For the first configuration.
  kWriting,
  kRestarting,
  kNotifying,
  kVerifying,
  kDelivered,
  kRefused,  // By `check`. The earlier files are in place.
  kUndone,   // By `verify`. The earlier files are back, and the program has been told.
  kFailing,
};
std::string_view NameOf(OutputState state);
std::optional<OutputState> OutputStateNamed(std::string_view name);

// What `--delivered` makes of an output in that state, or nothing while it is worth waiting.
std::optional<ExitCode> ExitCodeOf(OutputState state);

// What is known of the content in place.
enum class Evidence {
  kChecked,    // `check` passed.
  kAnswered,   // Every `url` and `exec` target accepted the call, and any restart has finished.
  kConfirmed,  // `verify` saw this content's mark.
  kHealthy,    // `verify` passed.
};
std::string_view NameOf(Evidence evidence);

// Since the output started.
struct CallCounts {
  uint64_t accepted = 0;
  uint64_t refused = 0;
  uint64_t timed_out = 0;
  uint64_t unreachable = 0;
  uint64_t abandoned = 0;             // Changes for which the attempts ran out.
  uint64_t delayed = 0;               // Changes for which an attempt failed.
  std::map<int, uint64_t> by_status;  // Of HTTP answers.
  Duration last_duration{};
  WallTime last_accepted;
};

// Of a notify target, or of the restart.
struct CallStatus {
  std::string target;
  bool owed = false;
  bool given_up = false;
  std::string error;  // Empty unless the last call failed.
  CallCounts counts;
};

struct OutputStatus {
  // Of changes, since the output started.
  struct Counts {
    uint64_t refused = 0;
    uint64_t undone = 0;
  };

  std::string name;
  OutputState state = OutputState::kWaiting;
  uint64_t written = 0;       // The newest generation whose content is in place.
  uint64_t acknowledged = 0;  // The same, once every call is accepted and `verify` has passed.
  std::vector<Evidence> evidence;
  std::vector<std::string> errors;
  bool has_files = false;      // The program has something to start from, and no better is coming.
  bool placing = false;        // The newest content has yet to be put in place, or refused.
  bool has_newest = false;     // The newest content is the one in place.
  bool will_restart = false;   // It is ending its holds by itself.
  bool intact = false;         // It has files, which are as hotconf left them.
  size_t unset_variables = 0;  // The references that `keepUnset` has left in the newest content.
  OutputFinding finding;
  std::vector<CallStatus> notify;
  std::optional<CallStatus> restart;
  Counts counts;
};

}  // namespace hotconf
