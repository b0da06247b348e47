#include "base/kube/access.h"

#include <fmt/core.h>

#include <system_error>

#include "base/core/files.h"
#include "base/core/host.h"
#include "base/core/text.h"
#include "base/http_client/url.h"

namespace hotconf::kube {
namespace {

bool FileExists(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::exists(path, error) || error;  // Reading it will say what is wrong.
}

bool IsInPod(const Surroundings& surroundings) {
  return !surroundings.service_host.empty() && !surroundings.service_port.empty();
}

bool HasServiceAccount(const Surroundings& surroundings) {
  return IsInPod(surroundings) && FileExists(surroundings.service_account / "token");
}

Access InClusterAccess(const Surroundings& surroundings, std::string ns) {
  const std::string& host = surroundings.service_host;
  const bool ipv6 = host.find(':') != std::string::npos;
  return {.identity = {.server = fmt::format("https://{}:{}", ipv6 ? "[" + host + "]" : host,
                                             surroundings.service_port),
                       .tls = {.ca = {.file = surroundings.service_account / "ca.crt"}}},
          .token_file = surroundings.service_account / "token",
          .ns = std::move(ns)};
}

// As in kubectl, files of the list that do not exist are passed over.
std::vector<std::filesystem::path> UsersKubeconfigs(const Surroundings& surroundings) {
  std::vector<std::filesystem::path> files;
  for (const std::string_view file : Split(surroundings.kubeconfigs, ':')) {
    if (!file.empty()) files.emplace_back(file);
  }
  if (surroundings.kubeconfigs.empty() && !surroundings.home.empty()) {
    files.push_back(surroundings.home / ".kube/config");
  }
  std::erase_if(files, [](const std::filesystem::path& file) { return !FileExists(file); });
  return files;
}

Error NoKubeconfig(const Surroundings& surroundings, bool context_wanted) {
  const char* account =
      context_wanted ? "a context is asked for"
      : IsInPod(surroundings)
          ? "this pod has no service account token (see automountServiceAccountToken)"
          : "this is not a pod";
  return {.message = fmt::format(
              "no credentials for an API server: {}, and {}; name a kubeconfig in the agent file",
              account,
              surroundings.kubeconfigs.empty() ? "there is no $KUBECONFIG or ~/.kube/config"
                                               : "no file in $KUBECONFIG exists"),
          .code = ErrorCode::kNotFound,
          .key = "kubernetes.kubeconfig"};
}

// Unlike kubectl, this never takes the pod's own cluster for a kubeconfig that was named outright.
Result<Access> FindServer(const ClientOptions& options, const Surroundings& surroundings) {
  const bool named = !options.kubeconfig.empty();
  const std::vector<std::filesystem::path> files =
      named ? std::vector{options.kubeconfig} : UsersKubeconfigs(surroundings);
  const bool has_account = !named && HasServiceAccount(surroundings);
  if (files.empty()) {
    if (has_account && options.context.empty()) return InClusterAccess(surroundings, "");
    return NoKubeconfig(surroundings, !options.context.empty());
  }
  Result<Access> access = ReadKubeconfigs(files, options.context);
  if (!access.ok() || !access->identity.server.empty()) return access;
  if (has_account) return InClusterAccess(surroundings, access->ns);
  return Error{access->context.empty()
                   ? "has no current-context; set one, or set kubernetes.context in the agent file"
                   : "its context " + Quote(access->context) + " names no cluster"}
      .In(std::filesystem::absolute(files.front()).string());
}

}  // namespace

Surroundings Surroundings::OfThisProcess() {
  return {.service_host = EnvironmentVariable("KUBERNETES_SERVICE_HOST"),
          .service_port = EnvironmentVariable("KUBERNETES_SERVICE_PORT"),
          .kubeconfigs = EnvironmentVariable("KUBECONFIG"),
          .ns = EnvironmentVariable("NAMESPACE"),
          .pod_ns = EnvironmentVariable("POD_NAMESPACE"),
          .authorities = EnvironmentVariable("SSL_CERT_FILE"),
          .proxies = net::ProxyVariables::OfThisProcess(),
          .home = EnvironmentVariable("HOME")};
}

Result<Access> FindAccess(const ClientOptions& options, const Surroundings& surroundings) {
  Result<Access> access = FindServer(options, surroundings);
  if (!access.ok()) return access;
  if (FileExists(surroundings.authorities)) access->identity.tls.bundle = surroundings.authorities;
  if (!access->identity.proxy.empty()) return access;
  std::string chosen = net::ChooseProxy(surroundings.proxies, access->identity.server);
  if (chosen.empty()) return access;
  if (chosen.find("://") == std::string::npos) chosen.insert(0, "http://");
  const Result<std::string> proxy = net::ProxyUrl(chosen);
  if (!proxy.ok()) {
    return proxy.error().In(access->identity.server.starts_with("https:") ? "$HTTPS_PROXY"
                                                                          : "$HTTP_PROXY");
  }
  access->identity.proxy = *proxy;
  return access;
}

std::string DefaultNamespace(const ClientOptions& options, const Surroundings& surroundings,
                             const Access& access) {
  std::vector<std::string> candidates = {options.ns, surroundings.ns, access.ns};
  if (HasServiceAccount(surroundings)) {
    candidates.push_back(surroundings.pod_ns);
    const Result<std::string> own = ReadFile(surroundings.service_account / "namespace", kKiB);
    if (own.ok()) candidates.push_back(*own);
  }
  for (const std::string& candidate : candidates) {
    if (const std::string_view name = Trim(candidate); !name.empty()) return std::string(name);
  }
  return "default";
}

}  // namespace hotconf::kube
