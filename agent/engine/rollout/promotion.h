// An operator's word, in the rollout Lease, that some content need wait for no wave. Pure.
#pragma once

#include <map>
#include <string>

#include "base/core/result.h"
#include "base/kube/lease.h"

namespace hotconf::rollout {

using Promotions = std::map<std::string, std::string>;  // A digest for each source.

// None if the record is damaged or from a later version: waves then take their time.
Promotions ReadPromotions(const kube::Lease& lease);

// For LeaseClient::Update(). Also lifts the source's halts.
bool Promote(kube::Lease& lease, const std::string& source, const std::string& digest);

}  // namespace hotconf::rollout
