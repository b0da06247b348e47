// Where the API server is and how to sign in, from a service account or from kubeconfigs.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/http_client/message.h"
#include "base/http_client/proxy.h"
#include "base/kube/options.h"

namespace hotconf::kube {

// What a request carries to reach the server and be recognised.
struct Identity {
  std::string server;  // Without a final slash. May have a path, as behind Rancher.
  std::string proxy;   // Empty for none, whatever the environment says.
  net::TlsOptions tls;
  std::string token;
  std::optional<net::BasicAuth> basic_auth;
  net::Headers impersonation;
};

// A program that prints an ExecCredential.
struct ExecPlugin {
  enum class Input { kNever, kIfAvailable, kAlways };

  std::string api_version;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
  std::string install_hint;
  Input input = Input::kIfAvailable;  // Whether it reads the user's terminal.
  bool wants_cluster = false;
  std::string proxy_url;       // The cluster's, as written.
  std::string cluster_config;  // JSON: the cluster's extension for plugins, if it has one.
};

struct Access {
  Identity identity;
  std::filesystem::path token_file;  // Wins over the identity's token, if it can be read.
  std::optional<ExecPlugin> exec;
  std::string context;    // Empty for a service account.
  std::string ns;         // The context's.
  bool withheld = false;  // The user has credentials, but the server's scheme is http.
};

// What the process was started with. An unset variable is empty.
struct Surroundings {
  static Surroundings OfThisProcess();

  std::string service_host;  // $KUBERNETES_SERVICE_HOST
  std::string service_port;  // $KUBERNETES_SERVICE_PORT
  std::string kubeconfigs;   // $KUBECONFIG
  std::string ns;            // $NAMESPACE
  std::string pod_ns;        // $POD_NAMESPACE
  std::string authorities;   // $SSL_CERT_FILE
  net::ProxyVariables proxies;
  std::filesystem::path home;
  std::filesystem::path service_account = "/var/run/secrets/kubernetes.io/serviceaccount";
};

// These choose as kubectl does, and read small local files.
Result<Access> FindAccess(const ClientOptions& options, const Surroundings& surroundings);
std::string DefaultNamespace(const ClientOptions& options, const Surroundings& surroundings,
                             const Access& access);

// A relative path starts at the file that holds it. An empty `context` means the current one. If
// there is none, or it names no cluster, the server is empty. `files` must not be empty.
Result<Access> ReadKubeconfigs(const std::vector<std::filesystem::path>& files,
                               std::string_view context);

}  // namespace hotconf::kube
