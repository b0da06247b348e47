#include "agent/roles/outputs/role/releases.h"

#include "agent/roles/outputs/delivery/facts.h"
#include "config/restart_gate.h"

namespace hotconf::outputs {

std::vector<OutputValue> ReleasedValues(const Settings& settings, const delivery::Record& record,
                                        const Catalog& catalog, const delivery::Version& wanted) {
  const bool going_back = record.live && RejectionOf(record, record.live->id) != nullptr;
  const std::optional<delivery::Version>& had = going_back ? record.fallback : record.live;
  const Catalog::Item* before = had ? catalog.Find(*had) : nullptr;
  const Catalog::Item* after = catalog.Find(wanted);
  if (before == nullptr || !before->snapshot || after == nullptr || !after->snapshot) return {};
  const HoldsByKey holds(after->snapshot->Get<Contents>()->holds.at(settings.name));
  std::vector<OutputValue> values;
  for (const Change& change : after->content->used.ChangesSince(before->content->used)) {
    if (holds.Find(change.key) == nullptr && NeedsRestart(*after->snapshot->rules, change)) {
      values.push_back({settings.name, change.key, change.before, WallNow()});
    }
  }
  return values;
}

bool HoldsWhatNeverRan(const Settings& settings, const delivery::Delivery& delivery,
                       const Snapshot& snapshot) {
  const std::optional<delivery::Version>& live = delivery.record.live;
  return settings.folder && !settings.restart && live && live->generation == 0 &&
         Obstacle(delivery) && !snapshot.Get<Contents>()->holds.at(settings.name).empty();
}

}  // namespace hotconf::outputs
