#include "agent/roles/outputs/role/restarter.h"

#include <utility>

#include "base/core/hash.h"

namespace hotconf::outputs {

Restarter::Restarter(const notify::Means& means, const Settings& settings, std::string hash_key,
                     Record& record, Logger logger, const std::function<void()>& changed)
    : selection_(settings.selection),
      hash_key_(std::move(hash_key)),
      is_rollout_(std::holds_alternative<notify::RolloutAction>(settings.restart->action.what)),
      record_(record),
      courier_(means, *settings.restart, logger, [this, changed] {
        if (courier_.settled()) {
          for (const auto& [key, stamp] : aim_) record_.restarts[key].running = stamp;
        }
        changed();
      }) {}

void Restarter::Note(const Snapshot& snapshot) {
  const auto ours = [this](const ValuePtr& value) { return value && selection_.Sees(*value); };
  wants_release_ = false;
  for (const Hold& hold : snapshot.holds) {
    if (!ours(hold.running) && !ours(hold.wanted)) continue;
    const std::string running = Stamp(hold.running.get());
    record_.restarts.emplace(hold.key, Record::Restart{running, running});
    wants_release_ = true;
  }
}

void Restarter::Pump(const Snapshot* placed, notify::Occasion occasion) {
  if (courier_.calling()) return;
  // Undoing this agent's files is no reason to roll a workload, whose pods take the newest anyway.
  const bool moot = is_rollout_ && (placed == nullptr || !record_.undone.empty());
  Stamps outdated = moot ? Stamps() : Outdated(placed);
  if (outdated.empty()) return courier_.Waive();
  if (outdated != aim_ || courier_.settled()) courier_.Owe();
  aim_ = std::move(outdated);
  if (!courier_.due()) return;
  for (const auto& [key, stamp] : aim_) record_.restarts[key].running.clear();
  if (is_rollout_) occasion.digest = SharedDigest(*placed);
  courier_.Call(occasion);
}

std::string Restarter::Stamp(const Value* value) const {
  return value == nullptr ? "absent" : HmacSha256(hash_key_, value->hash);
}

Restarter::Stamps Restarter::Outdated(const Snapshot* placed) const {
  Stamps outdated;
  for (const auto& [key, restart] : record_.restarts) {
    std::string wanted = placed != nullptr ? Stamp(placed->Find(key)) : restart.before;
    if (wanted != restart.running) outdated.emplace(key, std::move(wanted));
  }
  return outdated;
}

// The same on every agent, yet no test of a guess at a secret for one who can only read the
// workload: a secret is keyed with its object's random UID, or failing that with our own key.
std::string Restarter::SharedDigest(const Snapshot& placed) const {
  Digest digest;
  for (const auto& [key, stamp] : aim_) {
    const Value* value = placed.Find(key);
    if (value == nullptr || !value->secret) {
      digest.Add(key).Add(value == nullptr ? "" : value->hash);
    } else {
      const std::string uid = value->entry ? value->entry->origin->uid : "";
      digest.Add(key).Add(uid.empty() ? stamp : HmacSha256(uid, value->hash));
    }
  }
  return digest.Finish();
}

}  // namespace hotconf::outputs
