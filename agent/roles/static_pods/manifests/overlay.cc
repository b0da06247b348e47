#include "agent/roles/static_pods/manifests/overlay.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "agent/roles/static_pods/manifests/pod.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf::manifests {
namespace {

constexpr int kEtcdMetricsPort = 2381;

Json::array_t& ListIn(Json& holder, const char* name) {
  Json& list = holder[name];
  if (!list.is_array()) list = Json::array();
  return list.get_ref<Json::array_t&>();
}

// Replaces the item of the same name, or else goes where a sorted list would have it.
void PutByName(Json::array_t& list, Json item) {
  const auto name_of = [](const Json& other) { return JsonText(other, {"name"}); };
  const std::string name = name_of(item);
  if (const auto same = std::ranges::find(list, name, name_of); same != list.end()) {
    *same = std::move(item);
    return;
  }
  // From the end, since patches put their items first.
  auto place = list.end();
  while (place != list.begin() && name_of(*(place - 1)) > name) --place;
  list.insert(place, std::move(item));
}

std::string_view TextOf(const Json& word) {
  return word.is_string() ? std::string_view(word.get_ref<const std::string&>()) : "";
}

// Empty if `word` is no flag.
std::string_view FlagName(const Json& word) {
  const std::string_view text = TextOf(word);
  return text.starts_with("--") ? text.substr(2, text.find('=') - 2) : "";
}

// Also the value of one written as two words.
void EraseFlag(Json& container, std::string_view name) {
  for (const char* list : {"command", "args"}) {
    if (!container.contains(list)) continue;
    Json::array_t& words = ListIn(container, list);
    for (auto word = words.begin(); word != words.end();) {
      if (FlagName(*word) != name) {
        ++word;
        continue;
      }
      const bool takes_next = TextOf(*word).find('=') == std::string_view::npos &&
                              word + 1 != words.end() && !TextOf(*(word + 1)).starts_with('-');
      word = words.erase(word, word + (takes_next ? 2 : 1));
    }
  }
}

void SetFlag(Json& container, const std::string& name, std::vector<std::string> values) {
  std::ranges::sort(values);
  Json::array_t flags;
  for (const std::string& value : values) flags.emplace_back(fmt::format("--{}={}", name, value));
  Json::array_t& command = ListIn(container, "command");
  Json::array_t present;
  std::ranges::copy_if(command, std::back_inserter(present),
                       [&](const Json& word) { return FlagName(word) == name; });
  if (present == flags) return;
  EraseFlag(container, name);
  const auto place =
      std::ranges::find_if(command, [&](const Json& word) { return FlagName(word) > name; });
  command.insert(place, flags.begin(), flags.end());
}

std::vector<Json*> HttpProbes(Json& container) {
  std::vector<Json*> probes;
  for (const char* name : kProbeNames) {
    if (JsonAt(container, {name, "httpGet"}).is_object()) {
      probes.push_back(&container[name]["httpGet"]);
    }
  }
  return probes;
}

void SetProbeHost(Json& container, const std::string& host) {
  for (Json* probe : HttpProbes(container)) {
    (*probe)["host"] = host;
    if (host.empty()) probe->erase("host");
  }
}

void SetProbePort(Json& container, Json& probe, int port) {
  if (!JsonAt(probe, {"port"}).is_string()) {
    probe["port"] = port;
    return;
  }
  for (Json& declared : ListIn(container, "ports")) {
    if (JsonAt(declared, {"name"}) == probe["port"]) declared["containerPort"] = port;
  }
}

void ProbeEtcdAt(const std::string& urls, Json& pod) {
  static const RE2 kUrl(
      R"(([A-Za-z][\w+.-]*)://(?:[^/?#]*@)?(?:\[([^\]]*)\]|([^/?#:\s]*))(?::(\d*))?(?:[/?#].*)?)");
  std::string scheme;
  std::string bracketed;
  std::string host;
  std::string digits;
  RE2::FullMatch(urls.substr(0, urls.find(',')), kUrl, &scheme, &bracketed, &host, &digits);
  host += bracketed;
  if (host.empty()) {
    const std::string advertised = JsonText(
        pod, {"metadata", "annotations", "kubeadm.kubernetes.io/etcd.advertise-client-urls"});
    host = advertised.find('[') == std::string::npos ? "127.0.0.1" : "::1";
  }
  const Result<int32_t> port = ParseInt32(digits);
  Json& container = MainContainer(pod, kEtcd);
  SetProbeHost(container, host);
  for (Json* probe : HttpProbes(container)) {
    (*probe)["scheme"] = EqualsIgnoringCase(scheme, "https") ? "HTTPS" : "HTTP";
    SetProbePort(container, *probe,
                 port.ok() && *port > 0 && *port <= UINT16_MAX ? *port : kEtcdMetricsPort);
  }
}

// What else kubeadm derives from a flag. `value` is the last one given.
void FollowFlag(const Overlay& overlay, const std::string& name, const std::string& value,
                std::string_view component, Json& pod) {
  if (name == "bind-address" && (component == kScheduler || component == kControllerManager)) {
    SetProbeHost(MainContainer(pod, component), ProbeHost(value));
  } else if (name == "listen-metrics-urls" && component == kEtcd) {
    ProbeEtcdAt(value, pod);
  } else if (name == "authorization-config" && component == kApiServer) {
    if (overlay.args.contains("authorization-mode")) return;
    EraseFlag(MainContainer(pod, component), "authorization-mode");
  } else if (name == "flex-volume-plugin-dir" && component == kControllerManager) {
    if (overlay.volumes.contains("flexvolume-dir")) return;
    MountHostPath("flexvolume-dir", {value, value, "DirectoryOrCreate"}, component, pod);
  }
}

}  // namespace

void ApplyOverlay(const Overlay& overlay, std::string_view component, Json& pod, Errors& warnings) {
  std::vector<std::string> held;
  const auto apply = [&](const std::string& what, const auto& change) {
    const Json before = MainContainer(pod, component);
    const Json volumes = JsonAt(pod, {"spec", "volumes"});
    change(MainContainer(pod, component));
    if (before == MainContainer(pod, component) && volumes == JsonAt(pod, {"spec", "volumes"})) {
      held.push_back(what);
    }
  };
  for (const auto& arg : overlay.args) {
    apply("--" + arg.first, [&](Json& container) {
      SetFlag(container, arg.first, arg.second);
      FollowFlag(overlay, arg.first, arg.second.back(), component, pod);
    });
  }
  for (const auto& env : overlay.envs) {
    apply("variable " + env.first,
          [&](Json& container) { PutByName(ListIn(container, "env"), env.second); });
  }
  for (const auto& volume : overlay.volumes) {
    apply("volume " + volume.first,
          [&](Json&) { MountHostPath(volume.first, volume.second, component, pod); });
  }
  Json& container = MainContainer(pod, component);
  if (overlay.startup_failures && JsonAt(container, {"startupProbe"}).is_object()) {
    container["startupProbe"]["failureThreshold"] = *overlay.startup_failures;
  }
  if (!held.empty()) {
    warnings.push_back(
        {fmt::format("the base already holds {}; removing such an override will not "
                     "undo it",
                     Printable(Join(held, ", ")))});
  }
}

void MountHostPath(const std::string& name, const HostPath& path, std::string_view component,
                   Json& pod) {
  PutByName(ListIn(pod["spec"], "volumes"),
            {{"name", name}, {"hostPath", {{"path", path.host_path}, {"type", path.type}}}});
  Json mount = {{"name", name}, {"mountPath", path.mount_path}};
  if (path.read_only) mount["readOnly"] = true;
  PutByName(ListIn(MainContainer(pod, component), "volumeMounts"), std::move(mount));
}

std::string ProbeHost(const std::string& bind_address) {
  return bind_address == "0.0.0.0" || bind_address == "::" ? "" : bind_address;
}

}  // namespace hotconf::manifests
