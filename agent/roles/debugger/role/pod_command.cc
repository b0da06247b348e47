#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "agent/roles/debugger/role/commands.h"
#include "agent/roles/debugger/role/manifests.h"
#include "agent/roles/debugger/role/pod_explanation.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::debugger {
namespace {

struct PodInputs {
  scheduling::Pod pod;
  scheduling::ClusterView cluster;
  scheduling::Policies policies;
  std::optional<scheduling::Policies> old_policies;
};

scheduling::NodeIndex LoadNodes(ManifestReader& reader, const std::vector<std::string>& paths) {
  scheduling::NodeIndex::Nodes nodes;
  for (const Manifest& manifest : reader.ReadAll(paths, std::array{WantedKind{"", "Node"}})) {
    nodes.push_back(std::make_shared<const scheduling::KnownNode>(
        reader.Decode(manifest, scheduling::KnownNode::Read)));
  }
  return scheduling::NodeIndex(std::move(nodes));
}

// The text of extender.yaml: the file itself, or that key of the ConfigMap that it is.
std::string PolicyText(const std::string& file, const Limits& limits) {
  const Result<Node> document = ParseDocument(file, limits);
  if (!document.ok()) return file;
  Errors ignored;
  const Reader object(*document, ignored);
  const Reader entry = object["data"][scheduling::kPoliciesKey];
  return object["kind"].Text() == "ConfigMap" && entry.present() ? entry.Text() : file;
}

scheduling::Policies LoadPolicies(const std::string& path, const Limits& limits, Findings& all) {
  const Result<std::string> file = ReadInput(path, limits);
  if (!file.ok()) {
    all.errors.push_back(file.error().In(path));
    return {};
  }
  const std::string text = PolicyText(*file, limits);
  const std::string source =
      text == *file ? path : fmt::format("{}[{}]", path, scheduling::kPoliciesKey);
  Findings findings;
  scheduling::Policies policies = scheduling::CompilePolicies(text, limits, findings);
  for (const Error& error : findings.errors) all.errors.push_back(error.In(source));
  for (const Error& warning : findings.warnings) all.warnings.push_back(warning.In(source));
  return policies;
}

telemetry::Series ReadSeries(const Reader& nodes, WallTime now) {
  telemetry::Series series;
  for (const Reader& node : nodes.Members()) {
    const Result<Quantity> value = Quantity::Parse(node.Text());
    if (value.ok()) {
      series[node.name()] = {*value, now};
    } else {
      node.Fail(Quote(node.Text()) + " is " + value.error().message);
    }
  }
  return series;
}

// The file is {metric: {node: value}}.
telemetry::MetricTable LoadMetrics(ManifestReader& reader, const std::string& path,
                                   const Limits& limits, WallTime now) {
  const Result<std::string> text = ReadInput(path, limits);
  const Result<Node> document = text.ok() ? ParseDocument(*text, limits) : text.error();
  telemetry::MetricTable table;
  if (!document.ok()) {
    reader.Report({document.error()}, path);
    return table;
  }
  Errors errors;
  for (const Reader& metric : Reader(*document, errors).Members()) {
    table.series[metric.name()] =
        std::make_shared<const telemetry::Series>(ReadSeries(metric, now));
  }
  reader.Report(errors, path);
  return table;
}

PodInputs LoadPodInputs(const Arguments& arguments, const Limits& limits, WallTime now,
                        Findings& findings) {
  ManifestReader reader(arguments.Text("--namespace", "default"), limits, findings);
  PodInputs inputs;
  if (const auto manifest = reader.ReadOne(arguments.Text("--pod"), {"", "Pod", true})) {
    inputs.pod = reader.Decode(*manifest, scheduling::Pod::Read);
  }
  inputs.cluster.node_sync = scheduling::ClusterView::Sync::kSynced;
  inputs.cluster.nodes =
      std::make_shared<const scheduling::NodeIndex>(LoadNodes(reader, arguments.All("--nodes")));
  if (findings.errors.empty() && inputs.cluster.nodes->all().empty()) {
    findings.errors.push_back(Error{"holds no Node"}.In(arguments.Text("--nodes")));
  }
  if (arguments.Has("--metrics")) {
    inputs.cluster.metrics = std::make_shared<const telemetry::MetricTable>(
        LoadMetrics(reader, arguments.Text("--metrics"), limits, now));
  }
  inputs.policies = LoadPolicies(arguments.Text("--policy"), limits, findings);
  if (arguments.Has("--against")) {
    inputs.old_policies = LoadPolicies(arguments.Text("--against"), limits, findings);
  }
  return inputs;
}

std::string WhyText(const NodeVerdict& node, int64_t all_weight) {
  std::vector<std::string> parts;
  if (node.score.preference) {
    parts.push_back(fmt::format("preference {} (weight {} of {})", *node.score.preference,
                                node.score.matched_weight, all_weight));
  }
  if (node.score.telemetry) parts.push_back(fmt::format("telemetry {}", *node.score.telemetry));
  for (const NodeVerdict::Objection& objection : node.objections) {
    parts.push_back((objection.audit ? "audit only: " : "") + objection.reason);
  }
  return Join(parts, "; ");
}

Table NodeTable(const PodExplanation& explanation) {
  Table table = {{"NODE", "VERDICT", "SCORE"}};
  for (const auto& reading : explanation.nodes.front().readings) table[0].push_back(reading.metric);
  table[0].emplace_back("WHY");
  for (const NodeVerdict& node : explanation.nodes) {
    table.push_back({node.name, node.passes() ? "passes" : "fails",
                     node.score.total ? std::to_string(*node.score.total) : "-"});
    for (const scheduling::Reading& reading : node.readings) {
      table.back().push_back(reading.sample ? reading.sample->value.ToString() : "-");
    }
    table.back().push_back(WhyText(node, explanation.all_weight));
  }
  return table;
}

void PrintPod(const PodExplanation& explanation) {
  std::vector<std::string> policies;
  policies.reserve(explanation.policies.size());
  for (const scheduling::Policy& policy : explanation.policies) {
    policies.push_back(policy.Title() + (policy.audit ? " (audit)" : ""));
  }
  fmt::print("Pod {} passes on {} of {} nodes.\nPolicies: {}\n{}\n\n",
             Printable(explanation.pod.Id()),
             std::ranges::count_if(explanation.nodes, &NodeVerdict::passes),
             explanation.nodes.size(), policies.empty() ? "none" : Join(policies, ", "), kPodNote);
  PrintTable(NodeTable(explanation));
}

Table ChangedNodes(const std::vector<NodeChange>& changes) {
  const auto describe = [](const NodeVerdict& node) {
    return node.passes() ? fmt::format("passes, score {}", node.score.total.value_or(0)) : "fails";
  };
  Table rows;
  for (const NodeChange& change : changes) {
    rows.push_back({change.after->name, describe(*change.before), describe(*change.after)});
  }
  return rows;
}

ExitCode RunPodExplain(const Arguments& arguments) {
  const Result<Limits> limits = LimitsFrom(arguments);
  if (!limits.ok()) return Fail(limits.error(), ExitCode::kUsage);
  const WallTime now = WallNow();
  Findings findings;
  const PodInputs inputs = LoadPodInputs(arguments, *limits, now, findings);
  PrintWarnings(findings.warnings);
  if (!findings.errors.empty()) return FailToExplain(arguments, findings.errors);

  const PodExplanation after = ExplainPod(inputs.pod, inputs.policies, inputs.cluster, now);
  std::optional<PodExplanation> before;
  if (inputs.old_policies) {
    before = ExplainPod(inputs.pod, *inputs.old_policies, inputs.cluster, now);
  }
  if (arguments.json()) {
    Json reply = ToReply(after);
    if (before) reply["changes"] = ToJson(Changes(*before, after));
    PrintJson(reply);
  } else {
    PrintPod(after);
    if (before) {
      PrintChanges("NODE", arguments.Text("--against"), ChangedNodes(Changes(*before, after)));
    }
    PrintWarnings(after.warnings);
  }
  return ExitCode::kOk;
}

}  // namespace

Command PodExplainCommand() {
  return {
      .name = "pod explain",
      .summary = "Show what the extender's policies make of a pod, node by node",
      .details =
          "Works offline, on manifests or on what `kubectl get -o yaml` or `-o json` prints. A "
          "FILE\n"
          "of - is standard input. The scheduler's built-in plugins are not taken into account.\n\n"
          "Example:\n"
          "  kubectl get nodes -o json |\n"
          "    hotconf pod explain --pod pod.yaml --nodes - --policy extender.yaml\n\n"
          "Exit codes: 0 explained, even if no node passes, 1 bad input, 2 wrong usage.",
      .flags = {{.names = "--pod", .value_name = "FILE", .help = "The Pod", .required = true},
                {.names = "--nodes",
                 .value_name = "FILE",
                 .help = "The Nodes; may be repeated",
                 .required = true,
                 .repeated = true},
                {.names = "--policy",
                 .value_name = "FILE",
                 .help = "An extender.yaml, or a ConfigMap that holds one",
                 .required = true},
                {"--against", "FILE", "The policies before an edit: shows what the edit changes"},
                {"--metrics", "FILE", "Values for a TASPolicy, as {metric: {node: value}}"},
                {"-n,--namespace", "NAME", "For a Pod that names none (default: default)"},
                FileBytesFlag(),
                OutputFlag()},
      .run = RunPodExplain};
}

}  // namespace hotconf::debugger
