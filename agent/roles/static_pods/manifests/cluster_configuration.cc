#include "agent/roles/static_pods/manifests/cluster_configuration.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "agent/roles/static_pods/manifests/pod.h"
#include "agent/roles/static_pods/patch/conform.h"
#include "base/core/text.h"
#include "base/document/document.h"
#include "base/document/typing.h"

namespace hotconf::manifests {
namespace {

constexpr std::string_view kV1beta3 = "kubeadm.k8s.io/v1beta3";
constexpr std::string_view kV1beta4 = "kubeadm.k8s.io/v1beta4";

using Keys = std::vector<std::string_view>;

// Like Reader::Text(), but refuses what kubeadm would take for a number or a boolean.
std::string StrictText(const Reader& reader) {
  std::string text = reader.Text();
  if (NumberOrBoolean(reader.node(), Typing::kYaml11)) {
    reader.Fail(fmt::format("must be a string, as for kubeadm; write {} in quotes", Quote(text)));
  }
  return text;
}

// Warns of the members of `section` that are not `applied`.
void WarnOfOthers(const Reader& section, Keys applied, const Keys& need_kubeadm, Errors& warnings) {
  if (!section.node().is_map()) return;
  const Reader warner(section.node(), warnings, section.path());
  for (const Reader& member : warner.Members()) {
    const bool empty = !member.node().is_scalar() && member.node().children.empty();
    if (!empty && std::ranges::find(need_kubeadm, member.name()) != need_kubeadm.end()) {
      member.Fail("not applied, since it needs kubeadm itself");
    }
  }
  applied.insert(applied.end(), need_kubeadm.begin(), need_kubeadm.end());
  warner.Only(applied);
}

void AddArgument(const std::string& name, const Reader& place, const Reader& value,
                 Overlay& overlay, Errors& warnings) {
  if (name.empty()) place.Fail("an argument's name must not be empty");
  overlay.args[name].push_back(StrictText(value));
  const Reader warner(place.node(), warnings, place.path());
  if (name.starts_with('-')) {
    warner.Fail(
        fmt::format("gives the flag {}; write the name without dashes", Quote("--" + name)));
  } else if (name == "secure-port") {
    warner.Fail("secure-port does not move the probes, as with kubeadm; patch probe-port too");
  }
}

Json ReadVariable(const Reader& item) {
  const patch::Field field =
      PodField().Below("spec").Below("containers").Item().Below("env").Item();
  item.Required("name");
  patch::Conformed variable = patch::Conform(ToJson(item.node(), Typing::kYaml11), field);
  for (const Error& error : variable.errors) item.Fail(error.ToString());
  Json& json = variable.value;
  // kubeadm fills in these defaults.
  const Json& field_ref = JsonAt(json, {"valueFrom", "fieldRef"});
  if (field_ref.is_object()) json["valueFrom"]["fieldRef"].emplace("apiVersion", "v1");
  const Json& file_ref = JsonAt(json, {"valueFrom", "fileKeyRef"});
  if (file_ref.is_object()) json["valueFrom"]["fileKeyRef"].emplace("optional", false);
  return json;
}

Overlay ReadOverlay(const Reader& section, bool v1beta4, bool has_volumes, const Keys& need_kubeadm,
                    Errors& warnings) {
  Overlay overlay;
  Keys applied = {"extraArgs"};
  if (v1beta4) {
    applied.emplace_back("extraEnvs");
    for (const Reader& item : section["extraArgs"].Items()) {
      WarnOfOthers(item, {"name", "value"}, {}, warnings);
      AddArgument(StrictText(item["name"]), item, item["value"], overlay, warnings);
    }
    for (const Reader& item : section["extraEnvs"].Items()) {
      WarnOfOthers(item, {"name", "value", "valueFrom"}, {}, warnings);
      overlay.envs[item["name"].Text()] = ReadVariable(item);
    }
  } else {
    if (section.name() == "apiServer") applied.emplace_back("timeoutForControlPlane");
    for (const Reader& member : section["extraArgs"].Members()) {
      AddArgument(member.name(), member, member, overlay, warnings);
    }
  }
  if (has_volumes) {
    applied.emplace_back("extraVolumes");
    overlay.volumes = ReadHostPaths(section["extraVolumes"]);
    for (const Reader& item : section["extraVolumes"].Items()) {
      WarnOfOthers(item, {"name", "hostPath", "mountPath", "readOnly", "pathType"}, {}, warnings);
    }
  }
  WarnOfOthers(section, std::move(applied), need_kubeadm, warnings);
  return overlay;
}

Overlays ReadOverlays(const Reader& root, Errors& warnings) {
  const bool v1beta4 = root.Required("apiVersion").OneOf({kV1beta4, kV1beta3}) != kV1beta3;
  WarnOfOthers(root, {"apiVersion", "kind", "apiServer", "controllerManager", "scheduler", "etcd"},
               {"kubernetesVersion", "controlPlaneEndpoint", "networking", "dns", "proxy",
                "certificatesDir", "imageRepository", "featureGates", "clusterName",
                "encryptionAlgorithm", "certificateValidityPeriod", "caCertificateValidityPeriod"},
               warnings);
  WarnOfOthers(root["etcd"], {"local"}, {"external"}, warnings);
  Overlays overlays;
  overlays.emplace(kApiServer,
                   ReadOverlay(root["apiServer"], v1beta4, true, {"certSANs"}, warnings));
  overlays.emplace(kControllerManager,
                   ReadOverlay(root["controllerManager"], v1beta4, true, {}, warnings));
  overlays.emplace(kScheduler, ReadOverlay(root["scheduler"], v1beta4, true, {}, warnings));
  overlays.emplace(kEtcd, ReadOverlay(root["etcd"]["local"], v1beta4, false,
                                      {"dataDir", "imageRepository", "imageTag", "serverCertSANs",
                                       "peerCertSANs"},
                                      warnings));
  const Reader timeout = root["apiServer"]["timeoutForControlPlane"];
  if (!v1beta4 && timeout.present()) {
    constexpr double kStartupPeriodSeconds = 10;
    const int64_t failures =
        std::llround(std::ceil(Seconds(timeout.Time()) / kStartupPeriodSeconds));
    for (auto& [component, overlay] : overlays) overlay.startup_failures = failures;
  }
  std::erase_if(overlays, [](const auto& entry) {
    const Overlay& overlay = entry.second;
    return overlay.args.empty() && overlay.envs.empty() && overlay.volumes.empty() &&
           !overlay.startup_failures;
  });
  return overlays;
}

}  // namespace

Overlays ReadClusterConfiguration(std::string_view text, const Limits& limits, Findings& findings) {
  const Result<std::vector<Node>> documents = ParseDocuments(text, limits);
  if (!documents.ok()) {
    findings.errors.push_back(documents.error());
    return {};
  }
  const Node* found = nullptr;
  for (const Node& document : *documents) {
    const Reader root(document, findings.errors);
    const Reader kind = root.Required("kind");
    if (!EqualsIgnoringCase(kind.Text(), "ClusterConfiguration")) continue;
    kind.OneOf({"ClusterConfiguration"});
    if (found != nullptr) root.Fail("a second ClusterConfiguration starts here; keep one");
    found = &document;
  }
  if (found != nullptr) return ReadOverlays(Reader(*found, findings.errors), findings.warnings);
  if (findings.errors.empty()) {
    findings.errors.push_back({"has no document of kind ClusterConfiguration"});
  }
  return {};
}

std::map<std::string, HostPath> ReadHostPaths(const Reader& list) {
  std::map<std::string, HostPath> paths;
  for (const Reader& item : list.Items()) {
    const Json read_only = ToJson(item["readOnly"].node(), Typing::kYaml11);
    if (!read_only.is_null() && !read_only.is_boolean()) {
      item["readOnly"].Fail("must be true or false, without quotes");
    }
    paths[StrictText(item.Required("name"))] = {
        .host_path = StrictText(item.Required("hostPath")),
        .mount_path = StrictText(item.Required("mountPath")),
        .type = StrictText(item["pathType"]),
        .read_only = read_only == true};
  }
  return paths;
}

}  // namespace hotconf::manifests
