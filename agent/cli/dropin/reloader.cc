#include "agent/cli/dropin/reloader.h"

#include <algorithm>
#include <array>

#include "agent/cli/dropin/dropin.h"
#include "agent/cli/dropin/tool.h"
#include "base/core/host.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/http_client/url.h"
#include "base/kube/selector.h"
#include "base/kube/syntax.h"

namespace hotconf::dropin {
namespace {

using reloader::AnnotationNames;
using reloader::SourceKind;
using reloader::WorkloadKind;

constexpr const char* kReloaderDetails =
    R"(Restarts the workloads that carry Reloader's annotations when a ConfigMap or Secret
that they use has changed, also while it was not running. It takes the flags, variables and rights
of Reloader's chart, so a container of that chart needs only hotconf's image.

Outside a pod:
  KUBECONFIG=~/.kube/config hotconf reloader --namespaces shop --listen 127.0.0.1:9090

It keeps its state in ConfigMaps of its own namespace: the first of $RELOADER_NAMESPACE,
$POD_NAMESPACE, $KUBERNETES_NAMESPACE and the kubeconfig's. docs/reloader.md is the reference.)";

constexpr std::array<std::pair<std::string_view, std::string AnnotationNames::*>, 10> kRenamings = {
    {
        {"--auto-annotation", &AnnotationNames::automatic},
        {"--configmap-auto-annotation", &AnnotationNames::config_map_auto},
        {"--secret-auto-annotation", &AnnotationNames::secret_auto},
        {"--configmap-annotation", &AnnotationNames::config_map_reload},
        {"--secret-annotation", &AnnotationNames::secret_reload},
        {"--auto-search-annotation", &AnnotationNames::search},
        {"--search-match-annotation", &AnnotationNames::match},
        {"--ignore-annotation", &AnnotationNames::ignore},
        {"--pause-deployment-annotation", &AnnotationNames::pause_period},
        {"--pause-deployment-time-annotation", &AnnotationNames::paused_at},
    }};

Flag GoSwitch(std::string name, std::string help) {
  return {.names = std::move(name), .help = std::move(help), .choices = {"true", "false"}};
}

bool IsOn(const Options& options, std::string_view flag) {
  if (!options.invocation().flags.Has(flag)) return false;
  const Result<bool> on = ParseBool(options.Text(flag, "true"));
  options.Check(flag, on);
  return on.ok() && *on;
}

// Of every time that it is given. The chart wraps some in quotes that no shell removes.
std::vector<std::string> CommaList(const Options& options, std::string_view flag) {
  std::vector<std::string> items;
  for (std::string text : options.All(flag)) {
    std::erase(text, '"');
    for (const std::string_view item : Split(text, ',')) {
      if (!Trim(item).empty()) items.emplace_back(Trim(item));
    }
  }
  return items;
}

// Also takes "key:value", and "key:*" or "key=*" for any value.
std::string ReadSelector(const Options& options, std::string_view flag) {
  std::vector<std::string> parts = CommaList(options, flag);
  for (std::string& part : parts) {
    std::ranges::replace(part, ':', '=');
    if (part.ends_with("=*")) part.resize(part.size() - 2);
  }
  if (parts.empty()) return "";
  const Result<Selector> selector = Selector::Parse(Join(parts, ","));
  options.Check(flag, selector);
  return selector.ok() ? selector->ToString() : "";
}

void ReadNamespaces(const Options& options, reloader::Reach& reach) {
  for (const std::string& name : CommaList(options, "--namespaces")) {
    options.Check("--namespaces", CheckDnsLabel(name));
    reach.namespaces.insert(name);
  }
  if (reach.namespaces.empty() && options.Has("KUBERNETES_NAMESPACE")) {
    options.Check("KUBERNETES_NAMESPACE", CheckDnsLabel(options.Text("KUBERNETES_NAMESPACE")));
    reach.namespaces.insert(options.Text("KUBERNETES_NAMESPACE"));
  }
  if (!reach.namespaces.empty()) {
    for (const char* flag : {"--namespaces-to-ignore", "--namespace-selector"}) {
      options.Ignore(flag, "it is for a reloader that watches all namespaces");
    }
    return;
  }
  for (const std::string& name : CommaList(options, "--namespaces-to-ignore")) {
    reach.ignored_namespaces.insert(name);
  }
  reach.namespace_selector = ReadSelector(options, "--namespace-selector");
}

reloader::Reach ReadReach(const Options& options) {
  reloader::Reach reach{.source_selector = ReadSelector(options, "--resource-label-selector")};
  ReadNamespaces(options, reach);
  for (const std::string& name : CommaList(options, "--resources-to-ignore")) {
    const std::string plain = ToLower(name);
    if (plain != "configmaps" && plain != "secrets") {
      options.Fail("--resources-to-ignore", Quote(name) + " is neither configmaps nor secrets");
    }
    reach.sources.erase(plain == "secrets" ? SourceKind::kSecret : SourceKind::kConfigMap);
  }
  if (reach.sources.empty()) options.Fail("--resources-to-ignore", "leaves nothing to watch");
  for (const std::string& name : CommaList(options, "--ignored-workload-types")) {
    const std::string plain = ToLower(name);
    if (plain != "jobs" && plain != "cronjobs") {
      options.Fail("--ignored-workload-types", Quote(name) + " is neither jobs nor cronjobs");
    }
    reach.workloads.erase(plain == "jobs" ? WorkloadKind::kJob : WorkloadKind::kCronJob);
  }
  if (options.Switch("--is-Argo-Rollouts")) reach.workloads.insert(WorkloadKind::kRollout);
  return reach;
}

reloader::Settings ReadDecisionSettings(const Options& options) {
  reloader::Settings settings{.auto_reload_all = IsOn(options, "--auto-reload-all"),
                              .reload_on_create = options.Switch("--reload-on-create"),
                              .reload_on_delete = options.Switch("--reload-on-delete")};
  if (options.OneOf("--reload-strategy", {"env-vars", "annotations"}) == "annotations") {
    settings.strategy = reloader::Strategy::kAnnotations;
  }
  settings.settle = options.Time("--settle", settings.settle);
  for (const auto& [flag, name] : kRenamings) {
    settings.names.*name = options.Text(flag, settings.names.*name);
    options.Check(flag, CheckLabelKey(settings.names.*name));
  }
  return settings;
}

reloader::Alerts ReadAlerts(const Options& options) {
  if (options.Text("ALERT_ON_RELOAD") != "true") return {};
  reloader::Alerts alerts{
      .url = options.Url("ALERT_WEBHOOK_URL", options.Text("ALERT_WEBHOOK_URL")),
      .sink = ToLower(Trim(options.Text("ALERT_SINK"))),
      .preface = options.Text("ALERT_ADDITIONAL_INFO")};
  if (!options.Has("ALERT_WEBHOOK_PROXY")) return alerts;
  const Result<std::string> proxy = net::ProxyUrl(Trim(options.Text("ALERT_WEBHOOK_PROXY")));
  if (proxy.ok()) {
    alerts.proxy = *proxy;
    return alerts;
  }
  options.Warn("ALERT_WEBHOOK_PROXY", "no alert is sent: it " + proxy.error().message);
  return {};
}

void WarnOfWhatIsLeftOut(const Options& options) {
  if (IsOn(options, "--enable-csi-integration")) {
    options.Warn("--enable-csi-integration",
                 "is ignored: hotconf does not follow the Secrets Store CSI driver, so a change of "
                 "a SecretProviderClass restarts nothing; sync it to a Secret and follow that");
  }
  if (IsOn(options, "--enable-pprof")) options.Warn("--enable-pprof", "is ignored: it is for Go");
  if (IsOn(options, "--sync-after-restart")) {
    options.Warn("--sync-after-restart",
                 "is not needed: a change that is made while hotconf is down always counts");
  }
}

}  // namespace

Command ReloaderCommand() {
  std::vector<Flag> flags = {
      {"--listen", "ADDRESS", "Where /live and /metrics are served (default :9090)"},
      {"--log-level", "LEVEL", "trace, debug, info (the default), warning, error, fatal or panic"},
      {"--log-format", "FORMAT", "text (the default) or json"},
      {"--reload-strategy", "STRATEGY", "env-vars (the default) or annotations"},
      {"--settle", "DURATION", "The quiet that a restart waits for (default 2s)"},
      {"--namespaces", "LIST", "Default $KUBERNETES_NAMESPACE, or else all"},
      {"--namespaces-to-ignore", "LIST", "Of all namespaces, not these"},
      {"--namespace-selector", "SELECTOR", "Of all namespaces, only those with these labels"},
      {"--resource-label-selector", "SELECTOR", "Only the sources with these labels"},
      {"--resources-to-ignore", "KIND", "configmaps or secrets"},
      {"--ignored-workload-types", "LIST", "jobs, cronjobs, or both"},
      {"--is-Argo-Rollouts", "BOOL", "With true, Argo Rollouts are restarted too"},
      {"--reload-on-create", "BOOL", "With true, a source's creation is a change"},
      {"--reload-on-delete", "BOOL", "With true, a source's deletion is a change"},
      GoSwitch("--auto-reload-all", "A workload without annotations follows what it references"),
      GoSwitch("--enable-ha", "Only the holder of the Lease stakater-reloader-lock acts"),
      {"--lease-duration", "DURATION", "With --enable-ha, in whole seconds (default 15s)"},
      {"--webhook-url", "URL", "Restart nothing, and POST there when any source changes"},
      GoSwitch("--sync-after-restart", "Not needed"),
      GoSwitch("--enable-csi-integration", "Not supported; gives a warning"),
      GoSwitch("--enable-pprof", "Ignored, with a warning"),
      {"--pprof-addr", "ADDRESS", "Ignored"}};
  for (const auto& [flag, name] : kRenamings) {
    flags.push_back({std::string(flag), "NAME", "In place of " + AnnotationNames{}.*name});
  }
  return {"reloader", "Stand in for stakater/Reloader: restart workloads when their sources change",
          kReloaderDetails, std::move(flags)};
}

ReloaderSetup ReadReloaderSetup(const Options& options) {
  // Or a mistyped command, such as `hotconf --log-format json status`, would restart workloads.
  for (const std::string& position : options.invocation().flags.All(kStrayWords)) {
    options.Fail("argument " + position, "is not a flag of `hotconf reloader`");
  }
  WarnOfWhatIsLeftOut(options);
  const std::string level = options.OneOf(
      "--log-level", {"info", "trace", "debug", "warn", "warning", "error", "fatal", "panic"});
  ReloaderSetup setup{
      .log_format = options.Text("--log-format") == "json" ? LogFormat::kJson : LogFormat::kText,
      .log_level = LevelNamed(level == "trace" ? "debug" : level)};

  reloader::RoleOptions& role = setup.process.role;
  role.settings = ReadDecisionSettings(options);
  role.reach = ReadReach(options);
  role.settings.selects_sources = !role.reach.source_selector.empty();
  role.alerts = ReadAlerts(options);
  role.webhook_url = Trim(options.Text("--webhook-url"));
  if (!role.webhook_url.empty()) options.Check("--webhook-url", net::CheckUrl(role.webhook_url));
  role.counts_by_namespace = options.Text("METRICS_COUNT_BY_NAMESPACE") == "enabled";
  role.name = options.Text("RELOADER_DEPLOYMENT_NAME", role.name);
  options.Check("RELOADER_DEPLOYMENT_NAME", CheckDnsSubdomain(role.name));
  role.home = options.Text("RELOADER_NAMESPACE",
                           options.Text("POD_NAMESPACE", options.Text("KUBERNETES_NAMESPACE")));

  const Result<http::Address> listen = http::Address::Parse(options.Text("--listen", ":9090"));
  options.Check("--listen", listen);
  if (listen.ok()) setup.process.listen = *listen;
  const auto lease = std::chrono::ceil<std::chrono::seconds>(
      options.Time("--lease-duration", std::chrono::seconds(15)));
  if (lease.count() < 1) options.Fail("--lease-duration", "must be at least 1s");
  if (IsOn(options, "--enable-ha")) {
    setup.process.election = {.ns = options.Text("POD_NAMESPACE", role.home),
                              .lease = "stakater-reloader-lock",
                              .identity = options.Text("POD_NAME", NewInstanceName()),
                              .duration = lease,
                              .round = Duration(lease) / 10};
  }
  return setup;
}

}  // namespace hotconf::dropin
