#include "agent/roles/static_pods/role/probe.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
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

}  // namespace

std::vector<Probe> ProbesOf(const Json& pod, std::string_view component) {
  const Json& container = manifests::MainContainer(pod, component);
  std::vector<Probe> probes;
  for (const char* name : manifests::kProbeNames) {
    const Json& get = JsonAt(container, {name, "httpGet"});
    if (!get.is_object()) continue;
    Probe probe{name, JsonText(get, {"host"}), PortNumber(JsonAt(get, {"port"}), container)};
    // Without a host the kubelet uses the pod's address, which only it knows.
    if (probe.host.empty() && JsonAt(pod, {"spec", "hostNetwork"}) != true) continue;
    if (probe.host.empty() || probe.host == "0.0.0.0") probe.host = "127.0.0.1";
    if (probe.host == "::") probe.host = "::1";
    const std::string path = JsonText(get, {"path"});
    probe.url = fmt::format(
        "{}://{}:{}{}{}", JsonText(get, {"scheme"}) == "HTTPS" ? "https" : "http",
        probe.host.find(':') == std::string::npos ? UrlEncode(probe.host) : "[" + probe.host + "]",
        probe.port, path.starts_with('/') ? "" : "/", path);
    for (const Json& header : JsonAt(get, {"httpHeaders"})) {
      probe.headers.emplace_back(JsonText(header, {"name"}), JsonText(header, {"value"}));
    }
    if (std::ranges::find(probes, probe.url, &Probe::url) == probes.end()) {
      probes.push_back(std::move(probe));
    }
  }
  return probes;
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
