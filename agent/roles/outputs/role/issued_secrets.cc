#include "agent/roles/outputs/role/issued_secrets.h"

#include "agent/roles/outputs/delivery/facts.h"

namespace hotconf::outputs {
namespace {

void AddIssuedIn(const Content& content, IssuedObjects& objects) {
  for (const auto& [key, value] : content.used) AddIssued(value, objects);
}

void AddIssuedIn(const Catalog::Item* item, IssuedObjects& objects) {
  if (item != nullptr) AddIssuedIn(*item->content, objects);
}

}  // namespace

IssuedObjects IssuedInUse(const delivery::Delivery& delivery, const Catalog& catalog,
                          const IssuedObjects& inherited) {
  IssuedObjects objects;
  if (const ContentPtr& acknowledged = catalog.acknowledged();
      acknowledged && !acknowledged->used.empty()) {
    AddIssuedIn(*acknowledged, objects);
  } else {
    objects = inherited;
  }
  if (const auto& live = delivery.record.live) AddIssuedIn(catalog.Find(*live), objects);
  if (const auto& change = delivery.progress.change) AddIssuedIn(catalog.Find(change->to), objects);
  return objects;
}

IssuedObjects IssuedButKeptOut(const delivery::Delivery& delivery, const Catalog& catalog) {
  const std::optional<delivery::Version>& live = delivery.record.live;
  const Catalog::Item* had = live && Obstacle(delivery) ? catalog.Find(*live) : nullptr;
  if (had == nullptr || had->snapshot || had->content->files.empty()) return {};
  IssuedObjects objects;
  AddIssuedIn(catalog.Find(delivery.progress.offer.value().wanted), objects);
  return objects;
}

}  // namespace hotconf::outputs
