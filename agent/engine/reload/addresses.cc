#include "agent/engine/reload/addresses.h"

#include <algorithm>

#include "base/core/hash.h"

namespace hotconf {
namespace {

bool HasAddress(const SourceAddresses& addresses, const SourceAddress& wanted) {
  return std::ranges::any_of(addresses,
                             [&](const auto& item) { return item.second.SameAs(wanted); });
}

bool IsOfAnotherNamespace(const std::vector<LayerPtr>& layers, const WatchedSource& source) {
  const std::string& ns = source.address().ns;
  return !ns.empty() && std::ranges::any_of(layers, [&ns](const LayerPtr& layer) {
    return layer->origin->object.ns != ns;
  });
}

}  // namespace

SourceAddresses AddressesOf(const SourceSet& sources, std::string_view hash_key) {
  SourceAddresses addresses;
  for (const auto& source : sources) {
    const Location::Address& address = source->address();
    if (address.SameAs({})) continue;
    SourceAddress& keyed = addresses[source->spec().Identity()] = {
        source->spec().Describe(),
        HmacSha256(hash_key, Digest().Add(address.ns).Add(address.rest).Finish())};
    for (const std::string& member : address.members) {
      keyed.members.push_back(HmacSha256(hash_key, member));
    }
  }
  return addresses;
}

SourceAddresses AddressesIn(const SavedState& saved, const SourceSet& sources,
                            std::string_view hash_key) {
  if (saved.addresses) return *saved.addresses;
  SourceAddresses addresses = AddressesOf(sources, hash_key);
  for (const auto& source : sources) {
    const auto layers = saved.last_good.find(source->spec().Identity());
    if (layers != saved.last_good.end() && IsOfAnotherNamespace(layers->second, *source)) {
      addresses.at(layers->first).hash.clear();
    }
  }
  return addresses;
}

std::optional<std::string> MovedPlace(const SourceAddresses& before, const SourceAddresses& after) {
  for (const auto& earlier : before) {
    const SourceAddress& gone = earlier.second;
    const auto succeeds = [&](const auto& item) {
      return item.second.place == gone.place && !HasAddress(before, item.second);
    };
    if (!HasAddress(after, gone) && std::ranges::any_of(after, succeeds)) return gone.place;
  }
  return std::nullopt;
}

}  // namespace hotconf
