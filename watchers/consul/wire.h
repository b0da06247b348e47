// The queries of Consul's HTTP API, and their answers. Pure.
#pragma once

#include <cstdint>
#include <string>

#include "base/document/limits.h"
#include "watchers/consul/options.h"

namespace hotconf::consul {

// The keys or the healthy instances. With an `index` above 0, the server waits for a change since
// then, for up to the heartbeat and a sixteenth of it. With 0, the leader first makes sure that it
// leads and has applied its whole log, as it may not have just after an election.
std::string ListingUrl(const Options& options, uint64_t index);

struct Listing {
  uint64_t index = 0;  // At least 1. It may go backwards, or move with no change.
  bool empty = false;
  bool filtered = false;  // ACLs have hidden something. Only newer servers tell.
  SourceObject object;
};
// kLimit if it is past `limits`.
Result<Listing> DecodeListing(const net::Response& answer, const Options& options,
                              const Limits& limits);

// A list leaves out what its token may not read. This asks for one thing that takes the same right,
// and so is refused instead.
std::string RightsUrl(const Options& options);
Result<void> DecodeRights(const net::Response& answer);

}  // namespace hotconf::consul
