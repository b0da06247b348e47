#include "agent/roles/static_pods/role/probe.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <sstream>
#include <utility>

#include "agent/roles/static_pods/manifests/pod.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::staticpods {
namespace {

// Zero if it names no port.
int PortNumber(const Json& port, const Json& container) {
  if (port.is_number_integer()) return port.get<int>();
  for (const Json& declared : JsonAt(container, {"ports"})) {
    const Json& number = JsonAt(declared, {"containerPort"});
    if (JsonAt(declared, {"name"}) == port && number.is_number_integer()) return number.get<int>();
  }
  return 0;
}

// As /proc/net/tcp and tcp6 print an address. Empty for a name.
std::string KernelAddress(const std::string& host) {
  std::array<uint32_t, 4> words{};
  if (inet_pton(AF_INET, host.c_str(), words.data()) == 1) return fmt::format("{:08X}", words[0]);
  if (inet_pton(AF_INET6, host.c_str(), words.data()) != 1) return "";
  return fmt::format("{:08X}", fmt::join(words, ""));
}

// `local` is ADDRESS:PORT, from the kernel's table.
bool Receives(std::string_view local, const Probe& probe) {
  const std::string_view address = local.substr(0, local.find(':'));
  const std::string wanted = KernelAddress(probe.host);
  const bool any_address = address.find_first_not_of('0') == std::string_view::npos;
  return local.ends_with(fmt::format(":{:04X}", probe.port)) &&
         (any_address || wanted.empty() || address.ends_with(wanted));
}

// Empty if it cannot be known here: without a host the kubelet uses the pod's address.
std::string ProbeHost(const Json& handler, const Json& pod) {
  const std::string host = JsonText(handler, {"host"});
  if (host.empty() && JsonAt(pod, {"spec", "hostNetwork"}) != true) return "";
  if (host.empty() || host == "0.0.0.0") return "127.0.0.1";
  return host == "::" ? "::1" : host;
}

void AddRequest(const Json& get, Probe& probe) {
  const std::string path = JsonText(get, {"path"});
  probe.url = fmt::format(
      "{}://{}:{}{}{}", JsonText(get, {"scheme"}) == "HTTPS" ? "https" : "http",
      probe.host.find(':') == std::string::npos ? UrlEncode(probe.host) : "[" + probe.host + "]",
      probe.port, path.starts_with('/') ? "" : "/", path);
  for (const Json& header : JsonAt(get, {"httpHeaders"})) {
    probe.headers.emplace_back(JsonText(header, {"name"}), JsonText(header, {"value"}));
  }
}

std::optional<Probe> ReadProbe(const char* name, const Json& container, const Json& pod) {
  const bool http = JsonAt(container, {name, "httpGet"}).is_object();
  const Json& handler = JsonAt(container, {name, http ? "httpGet" : "tcpSocket"});
  if (!handler.is_object()) return std::nullopt;
  Probe probe{.name = name,
              .kind = http ? Probe::Kind::kHttp : Probe::Kind::kTcp,
              .host = ProbeHost(handler, pod),
              .port = PortNumber(JsonAt(handler, {"port"}), container)};
  if (probe.host.empty()) return std::nullopt;
  if (http) {
    AddRequest(handler, probe);
    return probe;
  }
  if (probe.host == "localhost") probe.host = "127.0.0.1";
  return KernelAddress(probe.host).empty() ? std::nullopt : std::optional(probe);
}

const Json& SameNamed(const Json& container, const Json& pod, const char* list) {
  static const Json kNone;
  for (const Json& other : JsonAt(pod, {"spec", list})) {
    if (JsonAt(other, {"name"}) == JsonAt(container, {"name"})) return other;
  }
  return kNone;
}

std::vector<Probe> ContainerProbes(const Json& container, const char* list, const Json& pod,
                                   const Json& previous) {
  std::vector<Probe> probes;
  for (const char* name : manifests::kProbeNames) {
    if (std::optional<Probe> probe = ReadProbe(name, container, pod)) probes.push_back(*probe);
  }
  if (!probes.empty() || previous.is_null()) return probes;
  return ContainerProbes(SameNamed(container, previous, list), list, previous, Json());
}

bool SameContainer(const Json& a, const Json& b) {
  const auto alone = [](const Json& container) {
    Json pod;
    pod["spec"]["containers"].push_back(container);
    return pod;
  };
  return !b.is_null() && manifests::SameMeaning(alone(a), alone(b));
}

}  // namespace

std::vector<Probe> ProbesOf(const Json& pod, const Json& previous) {
  std::vector<Probe> probes;
  const auto add = [&](const Probe& probe) {
    const auto repeats = [&](const Probe& other) {
      return other.host == probe.host && other.port == probe.port && other.url == probe.url;
    };
    if (std::ranges::none_of(probes, repeats)) probes.push_back(probe);
  };
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& container : JsonAt(pod, {"spec", list})) {
      std::ranges::for_each(ContainerProbes(container, list, pod, previous), add);
    }
  }
  return probes;
}

bool CanVerify(const Json& pod, const Json& previous, std::string_view component) {
  const auto probed = [&](const Json& container) {
    return !ContainerProbes(container, "containers", pod, previous).empty();
  };
  bool any_differs = false;
  for (const Json& container : JsonAt(pod, {"spec", "containers"})) {
    if (SameContainer(container, SameNamed(container, previous, "containers"))) continue;
    if (!probed(container)) return false;
    any_differs = true;
  }
  return any_differs || probed(manifests::MainContainer(pod, component));
}

Listeners FindListeners(const std::vector<Probe>& probes) {
  constexpr size_t kLocal = 1;
  constexpr size_t kState = 3;
  constexpr std::string_view kListening = "0A";
  Listeners listeners;
  for (const char* path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream table(path);
    for (std::string line; std::getline(table, line);) {
      std::istringstream row(line);
      std::array<std::string, 9> before_inode;
      for (std::string& column : before_inode) row >> column;
      uint64_t inode = 0;
      const auto receives = [&](const Probe& probe) {
        return Receives(before_inode[kLocal], probe);
      };
      if (row >> inode && before_inode[kState] == kListening &&
          std::ranges::any_of(probes, receives)) {
        listeners.insert(inode);
      }
    }
  }
  return listeners;
}

}  // namespace hotconf::staticpods
