// What a context's cluster and user mean, by kubectl's rules.
#include <algorithm>
#include <optional>
#include <string>

#include "base/core/text.h"
#include "base/http_client/url.h"
#include "base/kube/access.h"
#include "base/kube/kubeconfig_files.h"

namespace hotconf::kube {
namespace {

// With YAML 1.1's words, such as `yes`.
bool ReadSwitch(const Reader& setting) {
  const std::string typed = ToJsonText(setting.node(), Typing::kYaml11);
  return typed == "true" || (typed != "false" && setting.Bool());
}

// Programs that write kubeconfigs give "" for a path that is not set.
std::filesystem::path StanzaPath(const Stanza& stanza, std::string_view key) {
  const Reader path = stanza.body[key];
  return path.Text().empty() ? std::filesystem::path() : path.Path(stanza.base);
}

net::Pem ReadPem(const Stanza& stanza, const std::string& key) {
  const Reader data = stanza.body[key + "-data"];
  const std::optional<std::string> text = Base64Decode(data.Text());
  if (!text) data.Fail("is not base64; for a file, use " + key);
  net::Pem pem{StanzaPath(stanza, key), text.value_or("")};
  if (!pem.file.empty() && !pem.text.empty())
    data.Fail("is given beside " + key + "; remove one of them");
  return pem;
}

std::string ReadServer(const Reader& server) {
  std::string url(Trim(server.Text()));
  url = url.substr(0, url.find_first_of("?#"));
  if (url.find("://") == std::string::npos) url.insert(0, "http://");
  const size_t host = url.find("://") + 3;
  url = ToLower(url.substr(0, host)) + url.substr(host);
  if (const size_t path = url.find('/', host); path != std::string::npos) {
    url = url.substr(0, path) + std::filesystem::path(url.substr(path)).lexically_normal().native();
  }
  while (url.ends_with('/')) url.pop_back();
  if (const Result<void> checked = net::CheckUrl(url); !checked.ok())
    server.Fail(checked.error().message);
  return url;
}

std::string ReadProxy(const Reader& setting) {
  if (setting.Text().empty()) return "";
  const Result<std::string> proxy = net::ProxyUrl(setting.Text());
  if (!proxy.ok()) setting.Fail(proxy.error().message);
  return proxy.ok() ? *proxy : "";
}

net::TlsOptions ReadTrust(const Stanza& cluster) {
  const Reader insecure = cluster.body["insecure-skip-tls-verify"];
  net::TlsOptions tls{.ca = ReadPem(cluster, "certificate-authority"),
                      .server_name = cluster.body["tls-server-name"].Text(),
                      .insecure = ReadSwitch(insecure)};
  if (tls.insecure && !tls.ca.empty())
    insecure.Fail("contradicts certificate-authority; remove one of them");
  return tls;
}

std::string ClusterConfigForPlugins(const Stanza& cluster) {
  for (const Reader& extension : cluster.body["extensions"].Items()) {
    if (extension["name"].Text() == "client.authentication.k8s.io/exec") {
      return ToJsonText(extension["extension"].node());
    }
  }
  return "";
}

ExecPlugin ReadExecPlugin(const Stanza& user, const Stanza& cluster) {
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
  plugin.wants_cluster = ReadSwitch(exec["provideClusterInfo"]);
  plugin.proxy_url = cluster.body["proxy-url"].Text();
  plugin.cluster_config = ClusterConfigForPlugins(cluster);
  const std::string mode = exec["interactiveMode"].Text();
  if (mode == "Never") plugin.input = ExecPlugin::Input::kNever;
  if (mode == "Always") plugin.input = ExecPlugin::Input::kAlways;
  return plugin;
}

net::Headers ReadImpersonation(const Reader& user) {
  net::Headers headers;
  const auto add = [&headers](const std::string& name, const std::string& value) {
    if (!value.empty()) headers.emplace_back("Impersonate-" + name, value);
  };
  add("User", user["as"].Text());
  const bool has_user = !headers.empty();
  add("Uid", user["as-uid"].Text());
  for (const std::string& group : user["as-groups"].Texts()) add("Group", group);
  for (const Reader& extra : user["as-user-extra"].Members()) {
    for (const std::string& value : extra.Texts()) add("Extra-" + UrlEncode(extra.name()), value);
  }
  if (!has_user && !headers.empty())
    user.Fail("impersonates a uid, groups or extras, so it needs `as` too");
  return headers;
}

// kubectl renews this token in the file, which is read again when the server refuses it.
std::string ReadProviderToken(const Reader& provider) {
  std::string token = provider["config"]["id-token"].Text();
  if (provider["name"].Text() != "oidc") {
    provider.Fail("is not supported, except for oidc; use the provider's `exec` plugin");
  } else if (token.empty()) {
    provider.Fail(
        "has no id-token yet; run any kubectl command to get one, or use an `exec` plugin");
  }
  return token;
}

void ReadCredentials(const Stanza& user, const Stanza& cluster, Access& access) {
  Identity& identity = access.identity;
  identity.token = Trim(user.body["token"].Text());
  access.token_file = StanzaPath(user, "tokenFile");
  identity.tls.certificate = ReadPem(user, "client-certificate");
  if (!identity.tls.certificate.empty()) {
    identity.tls.key = ReadPem(user, "client-key");
    if (identity.tls.key.empty()) user.body.Fail("needs both client-certificate and client-key");
  }
  const bool has_token = !identity.token.empty() || !access.token_file.empty();
  if (const std::string name = user.body["username"].Text(); !name.empty()) {
    identity.basic_auth = {name, user.body["password"].Text()};
    if (has_token) user.body.Fail("has both a token and a username; remove one of them");
  }
  const Reader provider = user.body["auth-provider"];
  const Reader exec = user.body["exec"];
  if (provider.present() && exec.present())
    provider.Fail("is given beside exec; remove one of them");
  if (has_token || identity.basic_auth) return;
  if (provider.present()) identity.token = ReadProviderToken(provider);
  if (exec.present() && identity.tls.certificate.empty())
    access.exec = ReadExecPlugin(user, cluster);
}

bool HasCredentials(const Reader& user) {
  const auto keys = {"token",
                     "tokenFile",
                     "username",
                     "exec",
                     "auth-provider",
                     "client-certificate",
                     "client-certificate-data"};
  return std::ranges::any_of(keys, [&user](const char* key) { return user[key].present(); });
}

void ReadContext(KubeconfigFiles& files, const Reader& context, Access& access) {
  access.ns = context["namespace"].Text();
  const std::string cluster_name = context["cluster"].Text();
  const auto cluster = cluster_name.empty() ? std::nullopt : files.Require("cluster", cluster_name);
  if (!cluster) return;
  Identity& identity = access.identity;
  identity.server = ReadServer(cluster->body["server"]);
  identity.proxy = ReadProxy(cluster->body["proxy-url"]);
  const bool secure = identity.server.starts_with("https://");
  if (secure) identity.tls = ReadTrust(*cluster);

  const std::string name = context["user"].Text();
  const auto user =
      secure && !name.empty() ? files.Require("user", name) : files.Find("user", name);
  if (!user) return;
  identity.impersonation = ReadImpersonation(user->body);
  if (secure) return ReadCredentials(*user, *cluster, access);
  access.withheld = HasCredentials(user->body);
}

}  // namespace

Result<Access> ReadKubeconfigs(const std::vector<std::filesystem::path>& files,
                               std::string_view context) {
  KubeconfigFiles merged;
  for (const std::filesystem::path& file : files) {
    if (const Result<void> added = merged.Add(file); !added.ok()) return added.error();
  }
  Access access{.context = context.empty() ? merged.CurrentContext() : std::string(context)};
  if (!access.context.empty()) {
    if (const auto found = merged.Require("context", access.context))
      ReadContext(merged, found->body, access);
  }
  if (const Result<void> checked = merged.Check(); !checked.ok()) return checked.error();
  return access;
}

}  // namespace hotconf::kube
