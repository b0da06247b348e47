#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "agent/roles/debugger/placement/evaluate.h"
#include "agent/roles/debugger/placement/outcome.h"
#include "agent/roles/debugger/role/commands.h"
#include "agent/roles/debugger/role/manifests.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::debugger {
namespace {

using placement::Explanation;
using placement::Outcome;
using placement::Placement;

template <typename T>
constexpr WantedKind kWanted{placement::kGroup, T::kKind.name, T::kKind.namespaced};

struct PlacementInputs {
  std::optional<Placement> current;
  std::optional<Placement> old;
  placement::Hub hub;
};

std::optional<Placement> LoadPlacement(ManifestReader& reader, const std::string& path) {
  const std::optional<Manifest> manifest = reader.ReadOne(path, kWanted<Placement>);
  if (!manifest) return std::nullopt;
  return reader.Decode(*manifest, Placement::Read);
}

PlacementInputs LoadPlacementInputs(const Arguments& arguments, ManifestReader reader) {
  PlacementInputs inputs{.current = LoadPlacement(reader, arguments.Text("--placement"))};
  if (arguments.Has("--against")) inputs.old = LoadPlacement(reader, arguments.Text("--against"));
  constexpr std::array kHubKinds = {kWanted<placement::Cluster>, kWanted<placement::ClusterSet>,
                                    kWanted<placement::Binding>, kWanted<placement::Decision>,
                                    kWanted<placement::AddOnScore>};
  for (const Manifest& manifest : reader.ReadAll(arguments.All("--objects"), kHubKinds)) {
    Errors errors;
    inputs.hub.Add(manifest.kind, Reader(manifest.object, errors));
    reader.Report(errors, manifest.source);
  }
  return inputs;
}

void PrintRanking(const Explanation& explanation, const std::vector<Outcome>& outcomes) {
  Table table = {{"CLUSTER", "VERDICT", "SCORE"}};
  for (const auto& prioritizer : explanation.prioritizers) {
    table[0].push_back(fmt::format("{} x{}", prioritizer.name, prioritizer.weight));
  }
  for (size_t rank = 0; rank < explanation.ranking.size(); ++rank) {
    const placement::RankedCluster& ranked = explanation.ranking[rank];
    table.push_back({outcomes[rank].cluster, std::string(outcomes[rank].verdict),
                     std::to_string(ranked.total)});
    for (const auto& prioritizer : explanation.prioritizers) {
      const std::optional<int64_t>& score = prioritizer.scores[ranked.index];
      table.back().push_back(score ? std::to_string(*score) : "-");
    }
  }
  fmt::print("\n");
  PrintTable(table);
}

// Unlike a caller of the route, whoever holds the files may know of every cluster in them.
void PrintRejections(const Explanation& explanation, const std::vector<Outcome>& outcomes,
                     const placement::Hub& hub) {
  Table table;
  for (const placement::Rejection& rejection : explanation.rejections) {
    table.push_back({rejection.cluster, std::string(rejection.stage), rejection.reason});
  }
  std::set<std::string_view> explained;
  for (const Outcome& outcome : outcomes) explained.insert(outcome.cluster);
  for (const auto& cluster : hub.clusters) {
    if (explained.contains(cluster->name)) continue;
    table.push_back(
        {cluster->name, "ClusterSet", "it is in no set that is bound to the namespace"});
  }
  if (table.empty()) return;
  std::ranges::sort(table);
  table.insert(table.begin(), {"REJECTED", "STAGE", "REASON"});
  fmt::print("\n");
  PrintTable(table);
}

void PrintPlacement(const Placement& subject, const Explanation& explanation,
                    const placement::Hub& hub) {
  fmt::print("Placement {} ", Printable(subject.ns + "/" + subject.name));
  if (explanation.misconfigured) {
    fmt::print("is misconfigured, and selects no cluster.\n");
  } else {
    fmt::print("selects {} of {} clusters{}.\n", explanation.selected, hub.clusters.size(),
               explanation.unscheduled > 0
                   ? fmt::format(", {} fewer than it asks for", explanation.unscheduled)
                   : "");
  }
  const std::vector<Outcome> outcomes = Outcomes(explanation);
  if (!explanation.ranking.empty()) PrintRanking(explanation, outcomes);
  PrintRejections(explanation, outcomes, hub);
}

Table ChangedClusters(const Explanation& before, const Explanation& after) {
  const auto describe = [](const Outcome& outcome) {
    return outcome.score ? fmt::format("{}, score {}", outcome.verdict, *outcome.score)
                         : std::string(outcome.verdict);
  };
  Table rows;
  for (const placement::Change& change : Changes(before, after)) {
    rows.push_back({change.after.cluster, describe(change.before), describe(change.after)});
  }
  return rows;
}

// `before` is null without --against.
ExitCode ShowPlacement(const Arguments& arguments, const Placement& subject,
                       const placement::Hub& hub, const Explanation* before, Explanation after) {
  if (before != nullptr && before->misconfigured) {
    after.warnings.push_back(
        {"the old placement is misconfigured: " + before->misconfigured->message});
  }
  if (arguments.json()) {
    Json reply = Json::parse(ToReply(subject, after));
    if (before != nullptr) reply["changes"] = ToJson(Changes(*before, after));
    PrintJson(reply);
  } else {
    PrintPlacement(subject, after, hub);
    if (before != nullptr) {
      PrintChanges("CLUSTER", arguments.Text("--against"), ChangedClusters(*before, after));
    }
    PrintWarnings(after.warnings);
  }
  if (after.misconfigured) return Fail(after.misconfigured->In(arguments.Text("--placement")));
  return ExitCode::kOk;
}

ExitCode RunPlacementExplain(const Arguments& arguments) {
  const std::optional<WallTime> now =
      arguments.Has("--now") ? ParseTime(arguments.Text("--now")) : WallNow();
  if (!now) {
    return Fail(Error{"must be a time such as 2026-03-01T12:00:00Z"}.In("--now"), ExitCode::kUsage);
  }
  const Result<Limits> limits = LimitsFrom(arguments);
  if (!limits.ok()) return Fail(limits.error(), ExitCode::kUsage);

  Findings findings;
  const PlacementInputs inputs =
      LoadPlacementInputs(arguments, {arguments.Text("--namespace"), *limits, findings});
  PrintWarnings(findings.warnings);
  if (!findings.errors.empty() || !inputs.current) return FailToExplain(arguments, findings.errors);

  const Result<Explanation> after = Evaluate(*inputs.current, inputs.hub, *now);
  if (!after.ok()) return FailToExplain(arguments, {after.error()});
  if (!inputs.old) return ShowPlacement(arguments, *inputs.current, inputs.hub, nullptr, *after);
  const Result<Explanation> before = Evaluate(*inputs.old, inputs.hub, *now);
  if (!before.ok()) {
    return FailToExplain(arguments, {before.error().In(arguments.Text("--against"))});
  }
  return ShowPlacement(arguments, *inputs.current, inputs.hub, &*before, *after);
}

}  // namespace

Command PlacementExplainCommand() {
  return {
      .name = "placement explain",
      .summary = "Show which clusters a Placement would select, and why",
      .details =
          "Works offline, on manifests or on what `kubectl get -o yaml` or `-o json` prints. A "
          "FILE\n"
          "of - is standard input.\n\n"
          "Example:\n"
          "  hotconf placement explain --placement web.yaml --objects hub.yaml\n\n"
          "Exit codes: 0 explained, 1 bad input or a misconfigured placement, 2 wrong usage.",
      .flags = {{.names = "--placement",
                 .value_name = "FILE",
                 .help = "The Placement to explain",
                 .required = true},
                {.names = "--objects",
                 .value_name = "FILE",
                 .help = "Clusters, sets, bindings, decisions and add-on scores; may be repeated",
                 .required = true,
                 .repeated = true},
                {"--against", "FILE", "The Placement before an edit: shows what the edit changes"},
                {"--now", "RFC3339", "The time at which tolerations and scores are judged"},
                {"-n,--namespace", "NAME", "For the objects that name none"},
                FileBytesFlag(),
                OutputFlag()},
      .run = RunPlacementExplain};
}

}  // namespace hotconf::debugger
