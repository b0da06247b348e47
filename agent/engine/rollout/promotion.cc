#include "agent/engine/rollout/promotion.h"

#include "agent/halt/halt.h"
#include "base/core/json.h"

namespace hotconf::rollout {
namespace {

constexpr const char* kPromotionsAnnotation = "hotconf/promotions";

}  // namespace

Promotions ReadPromotions(const kube::Lease& lease) {
  Promotions promotions;
  const auto annotation = lease.annotations.find(kPromotionsAnnotation);
  if (annotation == lease.annotations.end()) return promotions;
  const Result<Json> record = ParseJson(annotation->second);
  if (!record.ok() || JsonAt(*record, {"version"}) != 1) return promotions;
  for (const auto& source : JsonAt(*record, {"sources"}).items()) {
    if (source.value().is_string()) promotions[source.key()] = source.value();
  }
  return promotions;
}

bool Promote(kube::Lease& lease, const std::string& source, const std::string& digest) {
  const kube::Lease before = lease;
  // A damaged record of halts stops every node, and this is the way out.
  halt::ClearHalts(
      lease, halt::ReadHalts(lease).ok() ? std::optional<std::string_view>(source) : std::nullopt);
  Promotions promotions = ReadPromotions(lease);
  promotions[source] = digest;
  lease.annotations[kPromotionsAnnotation] = DumpJson({{"version", 1}, {"sources", promotions}});
  return lease != before;
}

}  // namespace hotconf::rollout
