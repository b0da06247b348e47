#include "agent/cli/inject/pod.h"

#include <algorithm>
#include <utility>

namespace hotconf::inject {
namespace {

std::optional<bool> StatedBool(const Reader& from) {
  return from.present() ? std::optional(from.Bool()) : std::nullopt;
}

Container ReadContainer(const Reader& from, const Reader& pod_security) {
  const auto security = [&](std::string_view key) {
    const Reader own = from["securityContext"][key];
    return own.present() ? own : pod_security[key];
  };
  Container container{.name = from.Required("name").Text(),
                      .non_root = security("runAsNonRoot").Bool(),
                      .written = from.node()};
  if (const Reader user = security("runAsUser"); user.present()) container.user = user.Int();
  for (const Reader& mount : from["volumeMounts"].Items()) {
    container.mounts.push_back(
        {.volume = mount.Required("name").Text(),
         .path = mount.Required("mountPath").Path("/"),
         .partial = !mount["subPath"].Text().empty() || !mount["subPathExpr"].Text().empty(),
         .written = mount.node()});
  }
  return container;
}

}  // namespace

bool Container::Mounts(const std::string& volume) const {
  return std::ranges::count(mounts, volume, &Mount::volume) > 0;
}

Pod ReadPod(const Reader& spec) {
  const Reader security = spec["securityContext"];
  Pod pod{.account = spec["serviceAccountName"].Text(),
          .mounts_token = StatedBool(spec["automountServiceAccountToken"]),
          .has_pull_secrets = !spec["imagePullSecrets"].Items().empty(),
          .shares_processes = StatedBool(spec["shareProcessNamespace"]),
          .host_network = spec["hostNetwork"].Bool(),
          .host_processes = spec["hostPID"].Bool(),
          .has_fs_group = security["fsGroup"].present(),
          .has_seccomp = security["seccompProfile"].present(),
          .has_resources = !spec["resources"].Members().empty()};
  if (pod.account.empty()) pod.account = spec["serviceAccount"].Text();
  if (pod.account == "default") pod.account.clear();
  if (spec["os"]["name"].Text() == "windows") spec["os"].Fail("hotconf runs only on Linux");
  for (const bool init : {true, false}) {
    for (const Reader& from :
         (init ? spec["initContainers"] : spec.Required("containers")).Items()) {
      pod.containers.push_back(ReadContainer(from, security));
      pod.containers.back().init = init;
      for (const Reader& port : from["ports"].Items()) pod.port_names.insert(port["name"].Text());
    }
  }
  for (const Reader& volume : spec["volumes"].Items()) {
    pod.volumes.insert(volume.Required("name").Text());
    for (const Reader& source : volume["projected"]["sources"].Items()) {
      pod.projects_token = pod.projects_token || source["serviceAccountToken"].present();
    }
  }
  return pod;
}

}  // namespace hotconf::inject
