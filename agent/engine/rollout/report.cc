#include "agent/engine/rollout/report.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/core/hash.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/kube/syntax.h"

namespace hotconf::rollout {
namespace {

using ReportState = SourceReport::State;

constexpr const char* kReportAnnotation = "hotconf/report";
constexpr size_t kReasonBytes = 500;
constexpr std::array<std::string_view, 9> kStateNames = {"current", "waiting", "verifying",
                                                         "failed",  "halted",  "undone",
                                                         "blocked", "pinned",  "excluded"};

ReportState StateOfChange(RolloutStatus::State state) {
  switch (state) {
    case RolloutStatus::State::kBlocked:
      return ReportState::kBlocked;
    case RolloutStatus::State::kHalted:
      return ReportState::kHalted;
    case RolloutStatus::State::kFailed:
      return ReportState::kFailed;
    case RolloutStatus::State::kUndone:
      return ReportState::kUndone;
    default:
      return ReportState::kWaiting;
  }
}

Json ProvenanceJson(const Provenance& provenance) {
  const kube::ObjectSourceOptions& place = provenance.place;
  if (provenance.stamp.empty()) return nullptr;
  return {{"kind", place.kind.name},
          {"namespace", place.ns},
          {"name", place.name},
          {"selector", place.selector},
          {"stamp", provenance.stamp}};
}

Provenance ReadProvenance(const Json& json) {
  const std::string ns = JsonText(json, {"namespace"});
  if (!ns.empty() && ns != "*" && !CheckDnsLabel(ns).ok()) return {};
  return {{JsonText(json, {"kind"}) == kSecretKind.name ? kSecretKind : kConfigMapKind,
           JsonText(json, {"name"}), JsonText(json, {"selector"}), ns},
          JsonText(json, {"stamp"})};
}

}  // namespace

std::string StampOf(const std::vector<std::shared_ptr<const SourceObject>>& objects) {
  Digest all;
  for (const auto& object : objects) {
    Digest data;
    for (const RawEntry& entry : object->entries) data.Add(entry.key).Add(*entry.bytes);
    all.Add(HmacSha256(object->uid, data.Finish()));
  }
  return all.Finish();
}

std::string ReportLabelValue(std::string_view lease) {
  constexpr size_t kLongestLabel = 63;
  return lease.size() <= kLongestLabel ? std::string(lease)
                                       : Sha256(lease).substr(0, kLongestLabel);
}

std::string_view NameOf(ReportState state) { return kStateNames.at(static_cast<size_t>(state)); }

SourceReport ReportOf(const Node& node, const Facts& facts, const Decision& decision,
                      const std::string& rejection) {
  const RolloutStatus& status = decision.status;
  const auto as = [&](ReportState state, std::string_view reason) {
    return SourceReport{{},
                        state,
                        status.digest,
                        node.record.newest.seen,
                        status.in_force,
                        std::string(Utf8Prefix(reason, kReasonBytes))};
  };
  if (facts.pinned) return as(ReportState::kPinned, "a rollback is in force on this node");
  if (!rejection.empty()) return as(ReportState::kFailed, rejection);
  if (status.state == RolloutStatus::State::kWaiting && !status.problems.empty()) {
    return as(ReportState::kBlocked, status.problems.front().message);
  }
  if (status.state != RolloutStatus::State::kCurrent)
    return as(StateOfChange(status.state), status.note);
  if (status.halt) return as(ReportState::kHalted, status.note);
  if (node.record.lease.undo && node.record.lease.undo->from == status.digest) {
    return as(ReportState::kFailed, "it cannot go back");
  }
  const auto bad = std::ranges::find_if(facts.outputs, [&node](const OutputFinding& finding) {
    return finding.bad() || (!finding.reason.empty() && !node.record.taken.settled);
  });
  if (bad != facts.outputs.end()) return as(ReportState::kFailed, bad->reason);
  return as(node.record.taken.settled ? ReportState::kCurrent : ReportState::kVerifying, "");
}

bool IsNews(const Report& report, const Report& before) {
  const auto gist = [](const SourceReport& one) {
    return std::tie(one.source, one.state, one.digest, one.in_force, one.provenance.stamp);
  };
  return !std::ranges::equal(report.sources, before.sources, {}, gist, gist);
}

void WriteReport(kube::Lease& lease, const Report& report) {
  Json sources = Json::array();
  for (const SourceReport& one : report.sources) {
    sources.push_back({{"source", one.source.name},
                       {"place", one.source.place},
                       {"state", NameOf(one.state)},
                       {"digest", one.digest},
                       {"seen", FormatTime(one.seen)},
                       {"inForce", one.in_force},
                       {"reason", one.reason},
                       {"objects", ProvenanceJson(one.provenance)}});
  }
  lease.annotations[kReportAnnotation] =
      DumpJson({{"version", 1}, {"node", report.node}, {"pod", report.pod}, {"sources", sources}});
}

std::optional<Report> ReadReport(const kube::Lease& lease) {
  const auto annotation = lease.annotations.find(kReportAnnotation);
  if (annotation == lease.annotations.end()) return std::nullopt;
  const Result<Json> json = ParseJson(annotation->second);
  if (!json.ok() || JsonAt(*json, {"version"}) != 1) return std::nullopt;
  Report report{JsonText(*json, {"node"}), JsonText(*json, {"pod"})};
  for (const Json& one : JsonAt(*json, {"sources"})) {
    const auto* const state = std::ranges::find(kStateNames, JsonText(one, {"state"}));
    if (state == kStateNames.end()) return std::nullopt;
    report.sources.push_back({{JsonText(one, {"source"}), JsonText(one, {"place"})},
                              static_cast<ReportState>(state - kStateNames.begin()),
                              JsonText(one, {"digest"}),
                              ParseTime(JsonText(one, {"seen"})).value_or(WallTime()),
                              JsonText(one, {"inForce"}),
                              JsonText(one, {"reason"}),
                              ReadProvenance(JsonAt(one, {"objects"}))});
  }
  return report;
}

}  // namespace hotconf::rollout
