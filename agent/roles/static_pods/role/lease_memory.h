#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "agent/halt/halt.h"
#include "agent/roles/static_pods/role/roll.h"
#include "base/core/result.h"
#include "base/kube/lease.h"

namespace hotconf::staticpods {

// What a node last knew of the Lease, which it writes again if that is deleted or replaced. Pure.
struct LeaseMemory {
  std::string uid;  // Stays that of a lost Lease until this node has written to the next.
  std::string holder;
  halt::Halts halts;
  Roll roll;  // Without the call and its answers.

  // Whether `lease` is another one or was wiped, and `node` has not yet added what it knows.
  bool IsOwedTo(const kube::Lease& lease, const std::string& node) const;
  // Adds the halts; and the turn and the state of each node that has not written to `lease` itself.
  // The records in `lease` must be readable.
  void RestoreInto(kube::Lease& lease, size_t halts_kept) const;
  // Takes in the Lease as it now is.
  void Learn(kube::Lease lease, const std::string& node, size_t halts_kept);

  // `address` names the Lease. What was stored for another decodes as no memory.
  std::string Encode(std::string_view address) const;
  static Result<LeaseMemory> Decode(std::string_view text, std::string_view address);

  bool operator==(const LeaseMemory&) const = default;
};

// Fails unless both the halts and the roll can be read.
Result<void> CheckRecords(const kube::Lease& lease);

}  // namespace hotconf::staticpods
