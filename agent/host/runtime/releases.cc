#include "agent/host/runtime/releases.h"

#include <algorithm>

#include "base/core/text.h"
#include "config/output_holds.h"
#include "config/verdict.h"

namespace hotconf {

Result<std::vector<OutputValue>> ValuesToRelease(const ReleaseRequest& request,
                                                 const Snapshot& snapshot) {
  const auto* outputs = snapshot.Get<OutputHolds>();
  if (!request.output.empty() && (outputs == nullptr || !outputs->holds.contains(request.output))) {
    return Error{"there is no output named " + Quote(request.output)};
  }
  const std::vector<Hold> holds =
      request.output.empty() ? AllHolds(snapshot) : outputs->holds.at(request.output);
  for (const std::string& key : request.keys) {
    // A script may name a key whether or not it has changed.
    const bool known = snapshot.Find(key) != nullptr ||
                       (snapshot.rules && snapshot.rules->schema.keys.contains(key));
    if (!known && std::ranges::count(holds, key, &Hold::key) == 0) {
      return Error{Quote(key) + " is not held, and there is no such key"};
    }
  }
  std::vector<OutputValue> values;
  for (const Hold& hold : holds) {
    if (request.keys.empty() || std::ranges::count(request.keys, hold.key) > 0) {
      values.push_back({request.output, hold.key, hold.wanted});
    }
  }
  return values;
}

bool IsBeingRestarted(const std::string& key, const Snapshot& snapshot,
                      const std::vector<OutputStatus>& outputs) {
  const std::vector<std::string> holders = HoldersOf(snapshot, key);
  return !holders.empty() && std::ranges::all_of(outputs, [&](const OutputStatus& output) {
    return output.will_restart || std::ranges::count(holders, output.name) == 0;
  });
}

}  // namespace hotconf
