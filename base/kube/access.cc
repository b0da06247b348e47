#include "base/kube/access.h"

#include <fmt/core.h>

#include <system_error>

#include "base/core/files.h"
#include "base/core/host.h"
#include "base/core/text.h"

namespace hotconf::kube {
namespace {

bool FileExists(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::exists(path, error) || error;  // Reading it will say what is wrong.
}

Access InClusterAccess(const Surroundings& surroundings) {
  const std::string& host = surroundings.service_host;
  const bool ipv6 = host.find(':') != std::string::npos;
  return {.identity = {.server = fmt::format("https://{}:{}", ipv6 ? "[" + host + "]" : host,
                                             surroundings.service_port),
                       .tls = {.ca = {.file = surroundings.service_account / "ca.crt"}}},
          .token_file = surroundings.service_account / "token"};
}

// As in kubectl, files of the list that do not exist are passed over.
std::vector<std::filesystem::path> UsersKubeconfigs(const Surroundings& surroundings) {
  std::vector<std::filesystem::path> files;
  for (const std::string_view file : Split(surroundings.kubeconfigs, ':')) {
    if (!file.empty()) files.emplace_back(file);
  }
  if (files.empty() && !surroundings.home.empty()) {
    files.push_back(surroundings.home / ".kube/config");
  }
  std::erase_if(files, [](const std::filesystem::path& file) { return !FileExists(file); });
  return files;
}

}  // namespace

Surroundings Surroundings::OfThisProcess() {
  return {.service_host = EnvironmentVariable("KUBERNETES_SERVICE_HOST"),
          .service_port = EnvironmentVariable("KUBERNETES_SERVICE_PORT"),
          .kubeconfigs = EnvironmentVariable("KUBECONFIG"),
          .ns = EnvironmentVariable("NAMESPACE"),
          .home = EnvironmentVariable("HOME")};
}

Result<Access> FindAccess(const ClientOptions& options, const Surroundings& surroundings) {
  if (!options.kubeconfig.empty()) return ReadKubeconfigs({options.kubeconfig}, options.context);
  const bool in_pod = !surroundings.service_host.empty() && !surroundings.service_port.empty();
  if (in_pod && options.context.empty() && FileExists(surroundings.service_account / "token")) {
    return InClusterAccess(surroundings);
  }
  const std::vector<std::filesystem::path> files = UsersKubeconfigs(surroundings);
  if (!files.empty()) return ReadKubeconfigs(files, options.context);
  return Error{
      .message = fmt::format(
          "no credentials for an API server: {}, and {}; name a kubeconfig in the agent file",
          in_pod ? "this pod has no service account token (see automountServiceAccountToken)"
                 : "this is not a pod",
          surroundings.kubeconfigs.empty() ? "there is no $KUBECONFIG or ~/.kube/config"
                                           : "no file in $KUBECONFIG exists"),
      .code = ErrorCode::kNotFound,
      .key = "kubernetes.kubeconfig"};
}

std::string DefaultNamespace(const ClientOptions& options, const Surroundings& surroundings,
                             const Access& access) {
  const Result<std::string> own = ReadFile(surroundings.service_account / "namespace", kKiB);
  for (const std::string& candidate :
       {options.ns, surroundings.ns, own.ok() ? *own : std::string(), access.ns}) {
    if (const std::string_view name = Trim(candidate); !name.empty()) return std::string(name);
  }
  return "default";
}

}  // namespace hotconf::kube
