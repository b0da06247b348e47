#include "base/kube/access.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>

#include "base/kube/credentials.h"
#include "tests/unit/support/files.h"

namespace hotconf::kube {
namespace {

using testing::HasSubstr;

std::string KubeconfigText(std::string_view cluster, std::string_view user) {
  return fmt::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u, namespace: of-context}}}}]
clusters: [{{name: k, cluster: {{{}}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                     cluster, user);
}

class AccessTest : public testing::Test {
 protected:
  Result<Access> Read(std::string_view text) {
    return FindAccess({.kubeconfig = dir.Write("config", text)}, around);
  }
  std::string Server() { return FindAccess({}, around)->identity.server; }

  test::TempDir dir;
  Surroundings around{.home = dir.path(), .service_account = dir.path() / "account"};
};

TEST_F(AccessTest, AServiceAccountServesWhereThereIsNoKubeconfig) {
  EXPECT_THAT(FindAccess({}, around).error().message, HasSubstr("name a kubeconfig"));
  around.service_host = "fd00::1";
  around.service_port = "443";
  const auto token = dir.Write("account/token", "t");
  EXPECT_EQ(Server(), "https://[fd00::1]:443");
  EXPECT_EQ(FindAccess({}, around)->token_file, token);
  EXPECT_EQ(FindAccess({}, around)->identity.tls.ca.file, dir.path() / "account/ca.crt");
}

TEST_F(AccessTest, TheDefaultNamespaceHasAnOrder) {
  EXPECT_EQ(DefaultNamespace({}, around, {}), "default");
  around.service_host = "host";
  around.service_port = "443";
  dir.Write("account/token", "t");
  dir.Write("account/namespace", "of-pod\n");
  EXPECT_EQ(DefaultNamespace({}, around, {}), "of-pod");
  const Access access{.ns = "of-context"};
  EXPECT_EQ(DefaultNamespace({}, around, access), "of-context");
  around.ns = "of-variable";
  EXPECT_EQ(DefaultNamespace({}, around, access), "of-variable");
  EXPECT_EQ(DefaultNamespace({.ns = "of-file"}, around, access), "of-file");
}

TEST_F(AccessTest, InAListTheFirstDefinitionWinsAndPathsStartAtTheirOwnFile) {
  const auto first = dir.Write("a/config", "users: [{name: u, user: {tokenFile: token}}]");
  const auto second = dir.Write(
      "b/config",
      KubeconfigText("server: https://host, certificate-authority: ca.crt", "token: loses"));
  around.kubeconfigs =
      fmt::format(":{}/absent:{}:{}", dir.path().string(), first.string(), second.string());
  const Access access = *FindAccess({}, around);
  EXPECT_EQ(access.token_file, dir.path() / "a/token");
  EXPECT_EQ(access.identity.token, "");
  EXPECT_EQ(access.identity.tls.ca.file, dir.path() / "b/ca.crt");
  EXPECT_EQ(access.ns, "of-context");
}

TEST_F(AccessTest, ReadsWhatManagedCloudsWrite) {
  const Access access = *Read(KubeconfigText(
      "server: https://host, certificate-authority-data: Q0E=, tls-server-name: api, "
      "proxy-url: 'socks5://proxy:1080'",
      "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: bin/login, "
      "args: [get-token], env: null, provideClusterInfo: true, interactiveMode: IfAvailable}"));
  EXPECT_EQ(access.identity.tls, (net::TlsOptions{.ca = {.text = "CA"}, .server_name = "api"}));
  EXPECT_EQ(access.identity.proxy, "socks5h://proxy:1080/");
  const ProcessOptions command =
      *PluginCommand(access.exec.value_or(ExecPlugin{}), access.identity, {});
  EXPECT_THAT(command.arguments, testing::ElementsAre(dir.path() / "bin/login", "get-token"));
  EXPECT_THAT(command.environment.at("KUBERNETES_EXEC_INFO"),
              HasSubstr(R"("certificate-authority-data":"Q0E=")"));
}

TEST_F(AccessTest, AMistakeNamesTheFileAndTheCauseButNoSecret) {
  const struct {
    std::string text, message;
  } cases[] = {
      {"", "has no current-context"},
      {"current-context: prod", "has no context named \"prod\""},
      {KubeconfigText("", ""), ":3: clusters[0].cluster.server: must be a URL"},
      {KubeconfigText("server: https://h", "client-certificate-data: canary!"), "is not base64"},
      {KubeconfigText("server: https://h", "client-certificate: c"), "needs both"},
      {KubeconfigText("server: https://h", "token: [canary]"), "token"},
      {KubeconfigText("server: https://h", "token: \"canary"), "config"},
      {KubeconfigText("server: https://h", "auth-provider: {name: gcp}"), "`exec` plugin"},
      {KubeconfigText("server: https://h, proxy-url: 'ann:canary@proxy'", ""), "socks5://"},
      {KubeconfigText("server: https://h, certificate-authority: c, insecure-skip-tls-verify: true",
                      ""),
       "contradicts"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.text);
    const Result<Access> access = Read(test.text);
    ASSERT_FALSE(access.ok());
    EXPECT_EQ(access.error().source, dir.path() / "config");
    EXPECT_THAT(access.error().ToString(), HasSubstr(test.message));
    EXPECT_THAT(access.error().ToString(), testing::Not(HasSubstr("canary")));
  }
}

TEST_F(AccessTest, ARewrittenKubeconfigBringsNewCredentialsButNeverAnotherServer) {
  Loop loop;
  const auto path = dir.Write("config", KubeconfigText("server: https://one", "token: old"));
  const auto credentials =
      *Credentials::Open(loop, {.kubeconfig = path, .retry_delay = {}}, around);
  const auto after_writing = [&](std::string_view text) {
    dir.Write("config", text);
    credentials->Doubt(/*refused=*/true);
    std::string found;
    credentials->Get([&](const Result<Identity>& is) { found = is->token + " " + is->server; });
    return found;
  };
  EXPECT_EQ(after_writing(KubeconfigText("server: https://one", "token: new")), "new https://one");
  EXPECT_EQ(after_writing(KubeconfigText("server: https://two", "token: other")),
            "new https://one");
  EXPECT_EQ(after_writing("{"), "new https://one");
}

}  // namespace
}  // namespace hotconf::kube
