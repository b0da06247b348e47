#include "agent/roles/extender/options.h"

#include "base/kube/syntax.h"

namespace hotconf::extender {
namespace {

using std::chrono::seconds;
using Use = scheduling::ClusterOptions::Use;

// The parser sets aside memory for each level that it allows.
constexpr int64_t kDeepestLimit = 100'000;

// The first four limits are those that Telemetry Aware Scheduling has.
http::ServerOptions DefaultServerOptions() {
  http::ServerOptions server{.name = "extender",
                             .security = http::Security::kMutualTls,
                             .tls_profile = http::TlsProfile::kExtender,
                             .listen = {.host = "0.0.0.0", .port = 9001}};
  server.limits.head_bytes = 5096;
  server.limits.handshake_timeout = seconds(5);
  server.limits.head_timeout = seconds(5);
  server.limits.reply_timeout = seconds(10);
  server.limits.body_timeout = seconds(10);
  server.limits.body_bytes = 256 * kMiB;
  server.limits.buffered_bytes = 512 * kMiB;
  return server;
}

// These two are `true`, `false`, or a mapping of settings, which means true.
LabelOptions ReadLabelOptions(const Reader& section) {
  LabelOptions options;
  if (!section.node().is_map()) return {.enabled = section.Bool(options.enabled)};
  section.Only({"lease", "leaseDuration"});
  options.lease = ReadChecked(section["lease"], CheckDnsSubdomain, options.lease);
  const Duration duration = section["leaseDuration"].Time(options.lease_duration);
  options.lease_duration = std::chrono::ceil<seconds>(duration);
  if (duration < seconds(1)) section["leaseDuration"].Fail("must be at least 1s");
  return options;
}

WakeOptions ReadWakeOptions(const Reader& section) {
  if (!section.node().is_map()) return {.enabled = section.Bool()};
  section.Only({"perSecond", "maxPods", "forgetAfter"});
  WakeOptions options{.enabled = true};
  options.per_second = section["perSecond"].Size(options.per_second);
  options.max_pods = section["maxPods"].Size(options.max_pods);
  options.forget_after = section["forgetAfter"].Time(options.forget_after);
  return options;
}

scheduling::ClusterOptions ReadClusterOptions(const Reader& section, const PlanContext& context) {
  scheduling::ClusterOptions options{
      .node_cache = section["nodeCache"].Bool(true),
      .metrics = telemetry::ReadOptions(section["metrics"], context.base)};
  const Reader resources = section["policyResources"];
  if (resources.present() && resources.node().text != "auto") {
    options.policy_resources = resources.Bool() ? Use::kRequired : Use::kOff;
  }
  return options;
}

// What is on by default quietly does without; what was asked for must be possible.
void CheckNeeds(const Reader& section, const Options& options, bool has_kubernetes) {
  const struct {
    std::string_view key;
    bool on;
    bool needs_nodes;
  } settings[] = {{"nodeCache", options.cluster.node_cache, false},
                  {"policyResources", options.cluster.policy_resources == Use::kRequired, false},
                  {"bind", options.bind, false},
                  {"nodeLabels", options.node_labels.enabled, true},
                  {"wakePods", options.wake_pods.enabled, true}};
  for (const auto& setting : settings) {
    const Reader place = section[setting.key];
    if (!setting.on || !place.present()) continue;
    if (!has_kubernetes) {
      place.Fail("needs an API server; add `kubernetes` to the agent file");
    } else if (setting.needs_nodes && !options.cluster.node_cache) {
      place.Fail("needs the Node cache; remove `nodeCache: false`");
    }
  }
}

}  // namespace

Options ReadOptions(const Reader& section, const PlanContext& context) {
  section.Only({"listen", "tls", "unsafe", "limits", "nodeCache", "policyResources", "metrics",
                "bind", "bindTimeout", "nodeLabels", "wakePods"});
  Options options{.server = http::ReadServerOptions(section, context.base, DefaultServerOptions(),
                                                    {"nodes", "depth"}),
                  .cluster = ReadClusterOptions(section, context),
                  .node_labels = ReadLabelOptions(section["nodeLabels"]),
                  .wake_pods = ReadWakeOptions(section["wakePods"])};
  const Reader limits = section["limits"];
  options.limits.nodes = limits["nodes"].Size(options.limits.nodes);
  options.limits.depth = static_cast<size_t>(
      limits["depth"].Int(static_cast<int64_t>(options.limits.depth), 1, kDeepestLimit));
  options.bind = section["bind"].Bool();
  options.bind_timeout = section["bindTimeout"].PositiveTime(options.bind_timeout);
  CheckNeeds(section, options, context.has_kubernetes);
  return options;
}

}  // namespace hotconf::extender
