// What an agent says of itself, in a Lease of its own. Only the command line reads these. Pure.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/engine/rollout/decision.h"
#include "watchers/kube/object_source.h"

namespace hotconf::rollout {

// On each report, with ReportLabelValue() of the shared Lease's name.
inline constexpr std::string_view kReportLabel = "hotconf/rollout";
std::string ReportLabelValue(std::string_view lease);

// The ConfigMaps or Secrets that some content was made of. Whoever may read them can tell by it
// whether a report is of what they hold now, without knowing the source's options.
struct Provenance {
  kube::ObjectSourceOptions place;
  std::string stamp;  // StampOf() them.
};
// Covers all their data, keyed with their UIDs.
std::string StampOf(const std::vector<std::shared_ptr<const SourceObject>>& objects);

struct SourceReport {
  enum class State {
    kCurrent,
    kWaiting,
    kVerifying,
    kFailed,
    kHalted,
    kUndone,
    kBlocked,
    kPinned,
    kExcluded
  };

  SourceKey source;
  State state = State::kWaiting;  // With regard to `digest`.
  std::string digest;             // Of the newest content that it has seen.
  WallTime seen;
  std::string in_force;
  std::string reason;
  Provenance provenance;  // Of `digest`. Its stamp is empty for any other kind of source.
};
std::string_view NameOf(SourceReport::State state);

struct Report {
  std::string node;
  std::string pod;
  std::vector<SourceReport> sources;
};

// Leaves out the source. `rejection` is why the verdict fails on the newest content, if it does.
SourceReport ReportOf(const Node& node, const Facts& facts, const Decision& decision,
                      const std::string& rejection);

// Whether they differ in more than their reasons, which alone are not worth a write.
bool IsNews(const Report& report, const Report& before);

void WriteReport(kube::Lease& lease, const Report& report);
// Nothing if it is damaged, or from a later version.
std::optional<Report> ReadReport(const kube::Lease& lease);

}  // namespace hotconf::rollout
