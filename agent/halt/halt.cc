#include "agent/halt/halt.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::halt {
namespace {

constexpr int kRecordVersion = 1;
// All of a Lease's annotations must fit in 256 KiB.
constexpr size_t kReasonBytes = 500;

void WriteHalts(kube::Lease& lease, const Halts& halts) {
  Json list = Json::array();
  for (const Halt& halt : halts) list.push_back(ToJson(halt));
  lease.annotations[std::string(kAnnotation)] =
      DumpJson({{"version", kRecordVersion}, {"halts", list}});
}

}  // namespace

std::string Halt::ToString() const { return fmt::format("halted by {}: {}", node, reason); }

Result<Halts> ReadHalts(const kube::Lease& lease) {
  const auto annotation = lease.annotations.find(std::string(kAnnotation));
  if (annotation == lease.annotations.end()) return Halts();
  const Result<Json> record = ParseJson(annotation->second);
  if (!record.ok() || JsonAt(*record, {"version"}) != kRecordVersion ||
      !JsonAt(*record, {"halts"}).is_array()) {
    return Error{
        fmt::format("the Lease's annotation {} is damaged, or from a later hotconf; "
                    "remove it, or upgrade",
                    kAnnotation)};
  }
  Halts halts;
  for (const Json& item : JsonAt(*record, {"halts"})) halts.push_back(HaltFromJson(item));
  return halts;
}

const Halt* FindHalt(const Halts& halts, std::string_view subject, std::string_view digest) {
  const auto found = std::ranges::find_if(
      halts, [&](const Halt& halt) { return halt.subject == subject && halt.digest == digest; });
  return found == halts.end() ? nullptr : &*found;
}

bool AddHalt(kube::Lease& lease, const Halt& halt, size_t kept) {
  Result<Halts> halts = ReadHalts(lease);
  if (!halts.ok() || FindHalt(*halts, halt.subject, halt.digest) != nullptr) return false;
  halts->push_back(halt);
  halts->back().reason = Utf8Prefix(halt.reason, kReasonBytes);
  WriteHalts(lease, *halts);
  KeepNewestHalts(lease, kept);
  return true;
}

bool KeepNewestHalts(kube::Lease& lease, size_t kept) {
  Result<Halts> halts = ReadHalts(lease);
  if (!halts.ok() || halts->size() <= kept) return false;
  halts->erase(halts->begin(), halts->end() - static_cast<std::ptrdiff_t>(kept));
  WriteHalts(lease, *halts);
  return true;
}

bool ClearHalts(kube::Lease& lease, std::optional<std::string_view> subject) {
  if (!subject) return lease.annotations.erase(std::string(kAnnotation)) > 0;
  return RemoveHalts(lease, [&](const Halt& halt) { return halt.subject == *subject; });
}

bool RemoveHalts(kube::Lease& lease, const std::function<bool(const Halt&)>& which) {
  Result<Halts> halts = ReadHalts(lease);
  if (!halts.ok() || std::erase_if(*halts, which) == 0) return false;
  WriteHalts(lease, *halts);
  return true;
}

Json ToJson(const Halt& halt) {
  return {{"subject", halt.subject},
          {"digest", halt.digest},
          {"node", halt.node},
          {"reason", halt.reason},
          {"time", FormatTime(halt.time)}};
}

Halt HaltFromJson(const Json& json) {
  return {.subject = JsonText(json, {"subject"}),
          .digest = JsonText(json, {"digest"}),
          .node = JsonText(json, {"node"}),
          .reason = JsonText(json, {"reason"}),
          .time = ParseTime(JsonText(json, {"time"})).value_or(WallTime())};
}

}  // namespace hotconf::halt
