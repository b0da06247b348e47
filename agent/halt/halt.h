// The record, in a Lease, of content that failed on one node, so that no other node tries it. It is
// one annotation: the Lease's holder and times are free for other uses, and one conditional write
// can check the record and change them. Pure.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/json_fwd.h"
#include "base/core/result.h"
#include "base/core/time.h"
#include "base/kube/lease.h"

namespace hotconf::halt {

inline constexpr std::string_view kAnnotation = "hotconf/halts";
inline constexpr size_t kDefaultKept = 32;
inline constexpr std::string_view kOperator = "an operator";  // In the place of a node's name.

struct Halt {
  std::string subject;  // What the content is for: a component, or a source.
  std::string digest;   // Of the content. The same on every node, and safe to show.
  std::string node;
  std::string reason;  // Safe to show.
  WallTime time;

  // Like "halted by node-1: the probe failed".
  std::string ToString() const;
  bool operator==(const Halt&) const = default;
};

using Halts = std::vector<Halt>;

// Oldest first. Fails if the record is damaged or from a later version; a node must then not
// advance.
Result<Halts> ReadHalts(const kube::Lease& lease);

// Null if that content is not halted.
const Halt* FindHalt(const Halts& halts, std::string_view subject, std::string_view digest);

// These are for LeaseClient::Update(), and return whether they changed `lease`.
// The first failure of a content stands. Only the newest `kept` are kept.
bool AddHalt(kube::Lease& lease, const Halt& halt, size_t kept);
// Of one subject; with none, the whole record, even a damaged one.
bool ClearHalts(kube::Lease& lease, std::optional<std::string_view> subject = std::nullopt);
bool RemoveHalts(kube::Lease& lease, const std::function<bool(const Halt&)>& which);
bool KeepNewestHalts(kube::Lease& lease, size_t kept);

Json ToJson(const Halt& halt);
Halt HaltFromJson(const Json& json);

}  // namespace hotconf::halt
