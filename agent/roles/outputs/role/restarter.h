#pragma once

#include <functional>
#include <map>
#include <string>

#include "agent/roles/action/courier.h"
#include "agent/roles/outputs/role/record.h"
#include "agent/roles/outputs/role/settings.h"
#include "config/snapshot.h"

namespace hotconf::outputs {

// Restarts a program when the files in place give a restart-only key another value than it runs
// with. It knows such keys from the holds that it has seen. Loop thread only.
class Restarter {
 public:
  // `settings` must have a restart action. It and `record` must outlive this.
  Restarter(const notify::Means& means, const Settings& settings, std::string hash_key,
            Record& record, Logger logger, const std::function<void()>& changed);

  // Takes note of the newest snapshot's holds.
  void Note(const Snapshot& snapshot);
  // Whether any of those is for this program, so that they should be released.
  bool wants_release() const { return wants_release_; }

  // Starts the restart if one is due. `placed` is the snapshot that the files come from, or null
  // for files from before any of the holds.
  void Pump(const Snapshot* placed, notify::Occasion occasion);
  // The program has the newest values for good. Requires !wants_release().
  void Forget() { record_.restarts.clear(); }

  notify::Courier& courier() { return courier_; }
  const notify::Courier& courier() const { return courier_; }

 private:
  using Stamps = std::map<std::string, std::string>;  // By key.

  std::string Stamp(const Value* value) const;
  Stamps Outdated(const Snapshot* placed) const;
  std::string SharedDigest(const Snapshot& placed) const;

  const Selection& selection_;
  const std::string hash_key_;
  const bool is_rollout_;
  Record& record_;
  bool wants_release_ = false;
  Stamps aim_;  // What the restart that is owed or under way will give the program.
  notify::Courier courier_;
};

}  // namespace hotconf::outputs
