// The nodes that share a Lease and how each is, as one annotation. Before a change, the holder of
// the turn calls the roll, and every other node probes its components and answers. Pure.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/json_fwd.h"
#include "base/core/result.h"
#include "base/kube/lease.h"

namespace hotconf::staticpods {

inline constexpr std::string_view kRollAnnotation = "hotconf/nodes";

struct Member {
  std::string lease_uid;          // Of the Lease in which the node itself last wrote this.
  std::string answered;           // The last call for which it probed.
  bool busy = false;              // It has written a manifest, and does not know the outcome.
  std::vector<std::string> down;  // Its other components that fail their probes.
  bool excused = false;           // By an operator, until it is well: nobody waits for it.

  bool well() const { return !busy && down.empty(); }
  bool operator==(const Member&) const = default;
};

struct Roll {
  std::string call;  // Chosen by the holder, and never used twice.
  std::map<std::string, Member> members;

  // The well nodes but `caller` that have not answered the call.
  std::vector<std::string> Silent(std::string_view caller) const;
  bool operator==(const Roll&) const = default;
};

// Fails if the record is damaged or from a later version; a node must then start no change.
Result<Roll> ReadRoll(const kube::Lease& lease);
void WriteRoll(kube::Lease& lease, const Roll& roll);

Json ToJson(const Roll& roll);
Result<Roll> RollFromJson(const Json& json);

// Lets the others go on without `node`, and frees the turn if it has it. With no name, that is the
// holder, or else every node that is not well. Returns the nodes that were in the way.
std::vector<std::string> Excuse(kube::Lease& lease, std::string_view node);

}  // namespace hotconf::staticpods
