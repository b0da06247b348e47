#include <fmt/core.h>

#include <list>
#include <optional>
#include <string>

#include "base/core/files.h"
#include "base/core/text.h"
#include "base/document/document.h"
#include "base/document/reader.h"
#include "base/kube/access.h"

namespace hotconf::kube {
namespace {

struct KubeconfigFile {
  std::filesystem::path path;
  Node root;
  Errors errors;
};

// The body of a cluster, user or context, and the folder of its file.
struct Stanza {
  Reader body;
  std::filesystem::path base;
};

// Programs that write kubeconfigs give "" for a path that is not set.
std::filesystem::path StanzaPath(const Stanza& stanza, std::string_view key) {
  const Reader path = stanza.body[key];
  return path.Text().empty() ? std::filesystem::path() : path.Path(stanza.base);
}

net::Pem ReadPem(const Stanza& stanza, const std::string& key) {
  const Reader data = stanza.body[key + "-data"];
  const std::optional<std::string> text = Base64Decode(data.Text());
  if (!text) data.Fail("is not base64; for a file, use " + key);
  if (text && !text->empty()) return {.text = *text};
  return {.file = StanzaPath(stanza, key)};
}

void ReadCluster(const Stanza& cluster, Identity& identity) {
  identity.tls.ca = ReadPem(cluster, "certificate-authority");
  identity.tls.server_name = cluster.body["tls-server-name"].Text();
  identity.tls.insecure = cluster.body["insecure-skip-tls-verify"].Bool();
  if (identity.tls.insecure && !identity.tls.ca.empty()) {
    cluster.body["insecure-skip-tls-verify"].Fail(
        "contradicts certificate-authority; remove one of them");
  }
  identity.proxy = cluster.body["proxy-url"].Text();
  if (identity.proxy.starts_with("socks5://")) {
    identity.proxy.insert(std::string_view("socks5").size(), "h");  // The proxy resolves names.
  } else if (!identity.proxy.empty() && !net::CheckUrl(identity.proxy).ok()) {
    cluster.body["proxy-url"].Fail("must be an http://, https:// or socks5:// URL");
  }

  const Reader server = cluster.body["server"];
  identity.server = Trim(server.Text());
  while (identity.server.ends_with('/')) identity.server.pop_back();
  if (identity.server.find("://") == std::string::npos) identity.server.insert(0, "https://");
  if (const Result<void> url = net::CheckUrl(identity.server); !url.ok()) {
    server.Fail(url.error().message);
  }
}

std::string ClusterConfigForPlugins(const Stanza& cluster) {
  for (const Reader& extension : cluster.body["extensions"].Items()) {
    if (extension["name"].Text() == "client.authentication.k8s.io/exec") {
      return ToJsonText(extension["extension"].node());
    }
  }
  return "";
}

ExecPlugin ReadExecPlugin(const Stanza& user) {
  const Reader exec = user.body["exec"];
  ExecPlugin plugin;
  plugin.api_version =
      exec.Required("apiVersion")
          .OneOf({"client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"});
  std::string command = exec.Required("command").Text();
  if (command.find('/') != std::string::npos) command = exec["command"].Path(user.base);
  plugin.arguments = exec["args"].Texts();
  plugin.arguments.insert(plugin.arguments.begin(), command);
  for (const Reader& variable : exec["env"].Items()) {
    plugin.environment[variable.Required("name").Text()] = variable["value"].Text();
  }
  plugin.install_hint = Trim(exec["installHint"].Text());
  plugin.wants_cluster = exec["provideClusterInfo"].Bool();
  if (exec["interactiveMode"].Text() == "Always") {
    exec["interactiveMode"].Fail("hotconf has no terminal to offer; use IfAvailable or Never");
  }
  return plugin;
}

net::Headers ReadImpersonation(const Reader& user) {
  net::Headers headers;
  const auto add = [&headers](const std::string& name, const std::string& value) {
    if (!value.empty()) headers.emplace_back("Impersonate-" + name, value);
  };
  add("User", user["as"].Text());
  add("Uid", user["as-uid"].Text());
  for (const std::string& group : user["as-groups"].Texts()) add("Group", group);
  for (const Reader& extra : user["as-user-extra"].Members()) {
    for (const std::string& value : extra.Texts()) add("Extra-" + UrlEncode(extra.name()), value);
  }
  return headers;
}

void ReadUser(const Stanza& user, Access& access) {
  Identity& identity = access.identity;
  identity.token = Trim(user.body["token"].Text());
  access.token_file = StanzaPath(user, "tokenFile");
  identity.tls.certificate = ReadPem(user, "client-certificate");
  identity.tls.key = ReadPem(user, "client-key");
  if (identity.tls.certificate.empty() != identity.tls.key.empty()) {
    user.body.Fail("needs both client-certificate and client-key, or neither");
  }
  if (const std::string name = user.body["username"].Text(); !name.empty()) {
    identity.basic_auth = {name, user.body["password"].Text()};
  }
  identity.impersonation = ReadImpersonation(user.body);
  if (user.body["auth-provider"].present()) {
    user.body["auth-provider"].Fail("is not supported; use the provider's `exec` plugin");
  }
  const bool has_own = !identity.token.empty() || !access.token_file.empty() ||
                       !identity.tls.certificate.empty() || identity.basic_auth;
  if (user.body["exec"].present() && !has_own) access.exec = ReadExecPlugin(user);
}

class Kubeconfigs {
 public:
  Result<void> Add(const std::filesystem::path& path) {
    const Result<std::string> text = ReadFile(path, Limits{}.entry_bytes);
    if (!text.ok()) return text.error();
    Result<Node> root = ParseDocument(*text);
    if (!root.ok()) return root.error().In(path.string());
    files_.push_back({std::filesystem::absolute(path), *std::move(root)});
    return {};
  }

  Result<Access> Resolve(std::string_view wanted) {
    Access access{.context = wanted.empty() ? CurrentContext() : std::string(wanted)};
    if (access.context.empty()) {
      Fail("has no current-context; set one, or set kubernetes.context in the agent file");
    } else if (const std::optional<Stanza> context = Find("context", access.context)) {
      ReadContext(context->body, access);
    }
    for (const KubeconfigFile& file : files_) {
      if (!file.errors.empty()) return file.errors.front().In(file.path.string());
    }
    return access;
  }

 private:
  void ReadContext(const Reader& context, Access& access) {
    access.ns = context["namespace"].Text();
    const std::optional<Stanza> cluster = Find("cluster", context["cluster"].Text());
    if (!cluster) return;
    ReadCluster(*cluster, access.identity);
    const std::string name = context["user"].Text();
    if (name.empty()) return;  // Anonymous, as through `kubectl proxy`.
    if (const std::optional<Stanza> user = Find("user", name)) ReadUser(*user, access);
    if (access.exec) access.exec->cluster_config = ClusterConfigForPlugins(*cluster);
  }

  std::string CurrentContext() {
    for (KubeconfigFile& file : files_) {
      std::string name = Reader(file.root, file.errors)["current-context"].Text();
      if (!name.empty()) return name;
    }
    return "";
  }

  std::optional<Stanza> Find(const std::string& kind, std::string_view name) {
    for (KubeconfigFile& file : files_) {
      for (const Reader& item : Reader(file.root, file.errors)[kind + "s"].Items()) {
        if (item["name"].Text() == name) return Stanza{item[kind], file.path.parent_path()};
      }
    }
    Fail(fmt::format("has no {0} named {1}; see `kubectl config get-{0}s`", kind, Quote(name)));
    return std::nullopt;
  }

  void Fail(std::string message) { files_.front().errors.push_back({std::move(message)}); }

  std::list<KubeconfigFile> files_;  // Readers point into them.
};

}  // namespace

Result<Access> ReadKubeconfigs(const std::vector<std::filesystem::path>& files,
                               std::string_view context) {
  Kubeconfigs merged;
  for (const std::filesystem::path& file : files) {
    if (const Result<void> added = merged.Add(file); !added.ok()) return added.error();
  }
  return merged.Resolve(context);
}

}  // namespace hotconf::kube
