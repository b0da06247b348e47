#include "agent/roles/static_pods/role/roll.h"

#include <fmt/core.h>

#include <utility>

#include "base/core/json.h"

namespace hotconf::staticpods {
namespace {

constexpr int kRollVersion = 1;

Error UnreadableRoll() {
  return {fmt::format(
      "the Lease's annotation {} is damaged, or from a later hotconf; remove it, or upgrade",
      kRollAnnotation)};
}

}  // namespace

std::vector<std::string> Roll::Silent(std::string_view caller) const {
  std::vector<std::string> silent;
  for (const auto& [name, member] : members) {
    if (name != caller && member.well() && !member.excused && member.answered != call) {
      silent.push_back(name);
    }
  }
  return silent;
}

Result<Roll> ReadRoll(const kube::Lease& lease) {
  const auto annotation = lease.annotations.find(std::string(kRollAnnotation));
  if (annotation == lease.annotations.end()) return Roll();
  const Result<Json> json = ParseJson(annotation->second);
  if (!json.ok()) return UnreadableRoll();
  return RollFromJson(*json);
}

void WriteRoll(kube::Lease& lease, const Roll& roll) {
  lease.annotations[std::string(kRollAnnotation)] = DumpJson(ToJson(roll));
}

Json ToJson(const Roll& roll) {
  Json nodes = Json::object();
  for (const auto& [name, member] : roll.members) {
    nodes[name] = {{"leaseUid", member.lease_uid},
                   {"answered", member.answered},
                   {"busy", member.busy},
                   {"down", member.down},
                   {"excused", member.excused}};
  }
  return {{"version", kRollVersion}, {"call", roll.call}, {"nodes", nodes}};
}

Result<Roll> RollFromJson(const Json& json) {
  if (JsonAt(json, {"version"}) != kRollVersion) return UnreadableRoll();
  try {
    Roll roll{.call = json.at("call").get<std::string>()};
    for (const auto& [name, item] : json.at("nodes").items()) {
      roll.members[name] = {.lease_uid = item.at("leaseUid").get<std::string>(),
                            .answered = item.at("answered").get<std::string>(),
                            .busy = item.at("busy").get<bool>(),
                            .down = item.at("down").get<std::vector<std::string>>(),
                            .excused = item.at("excused").get<bool>()};
    }
    return roll;
  } catch (const Json::exception&) {
    return UnreadableRoll();
  }
}

std::vector<std::string> Excuse(kube::Lease& lease, std::string_view node) {
  const std::string named = node.empty() ? lease.holder : std::string(node);
  std::vector<std::string> excused;
  Result<Roll> roll = ReadRoll(lease);
  if (!named.empty() && named == lease.holder) {
    lease.holder.clear();
    lease.acquire_time.reset();
    excused.push_back(named);
    if (roll.ok()) roll->members[named].excused = true;
  }
  if (!roll.ok()) return excused;
  for (auto& [name, member] : roll->members) {
    if (member.well() || member.excused || (!named.empty() && name != named)) continue;
    member.excused = true;
    excused.push_back(name);
  }
  if (!excused.empty()) WriteRoll(lease, *roll);
  return excused;
}

}  // namespace hotconf::staticpods
