#include "agent/roles/static_pods/role/lease_memory.h"

#include <utility>

#include "base/core/json.h"

namespace hotconf::staticpods {
namespace {

constexpr int kMemoryVersion = 1;

bool HasWritten(const std::string& node, const Roll& roll, const kube::Lease& lease) {
  const auto member = roll.members.find(node);
  return lease.exists() && member != roll.members.end() && member->second.lease_uid == lease.uid;
}

}  // namespace

Result<void> CheckRecords(const kube::Lease& lease) {
  if (const Result<halt::Halts> halts = halt::ReadHalts(lease); !halts.ok()) return halts.error();
  if (const Result<Roll> roll = ReadRoll(lease); !roll.ok()) return roll.error();
  return {};
}

bool LeaseMemory::IsOwedTo(const kube::Lease& lease, const std::string& node) const {
  const bool wiped =
      !roll.members.empty() && !lease.annotations.contains(std::string(kRollAnnotation));
  if (uid.empty() || (uid == lease.uid && !wiped)) return false;
  const Result<Roll> found = ReadRoll(lease);
  return !found.ok() || !HasWritten(node, *found, lease);
}

void LeaseMemory::RestoreInto(kube::Lease& lease, size_t halts_kept) const {
  for (const halt::Halt& known : halts) halt::AddHalt(lease, known, halts_kept);
  const Roll found = *ReadRoll(lease);
  Roll merged = found;
  for (const auto& [name, known] : roll.members) {
    Member& member = merged.members.try_emplace(name, known).first->second;
    // Of two accounts at second hand, the worse one stands.
    if (member.well() && !known.well() && !HasWritten(name, found, lease)) member = known;
  }
  if (!holder.empty() && !HasWritten(holder, found, lease) && !merged.members[holder].excused) {
    if (lease.holder.empty()) lease.holder = holder;
    if (lease.holder != holder) merged.members[holder].busy = true;
  }
  WriteRoll(lease, merged);
}

void LeaseMemory::Learn(kube::Lease lease, const std::string& node, size_t halts_kept) {
  if (!lease.exists() || !CheckRecords(lease).ok()) return;
  if (IsOwedTo(lease, node)) {
    RestoreInto(lease, halts_kept);
  } else {
    uid = lease.uid;
  }
  holder = lease.holder;
  halts = *halt::ReadHalts(lease);
  roll = {.members = ReadRoll(lease)->members};
  for (auto& [name, member] : roll.members) member.answered.clear();
}

std::string LeaseMemory::Encode(std::string_view address) const {
  Json list = Json::array();
  for (const halt::Halt& known : halts) list.push_back(halt::ToJson(known));
  const Json json = {{"version", kMemoryVersion}, {"lease", address}, {"uid", uid},
                     {"holder", holder},          {"halts", list},    {"roll", ToJson(roll)}};
  return DumpJson(json, 1) + "\n";
}

Result<LeaseMemory> LeaseMemory::Decode(std::string_view text, std::string_view address) {
  const Error unreadable{"is damaged, or from a later hotconf"};
  const Result<Json> json = ParseJson(text);
  if (!json.ok() || JsonAt(*json, {"version"}) != kMemoryVersion) return unreadable;
  if (JsonText(*json, {"lease"}) != address) return LeaseMemory();
  Result<Roll> stored = RollFromJson(JsonAt(*json, {"roll"}));
  if (!stored.ok()) return unreadable;
  LeaseMemory memory{.uid = JsonText(*json, {"uid"}),
                     .holder = JsonText(*json, {"holder"}),
                     .roll = *std::move(stored)};
  for (const Json& item : JsonAt(*json, {"halts"})) {
    memory.halts.push_back(halt::HaltFromJson(item));
  }
  return memory;
}

}  // namespace hotconf::staticpods
