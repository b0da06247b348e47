#include "base/kube/exec_credential.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::kube {
namespace {

Json ClusterInfo(const ExecPlugin& plugin, const Identity& identity) {
  Json cluster = {{"server", identity.server}};
  const net::TlsOptions& tls = identity.tls;
  if (!tls.server_name.empty()) cluster["tls-server-name"] = tls.server_name;
  if (tls.insecure) cluster["insecure-skip-tls-verify"] = true;
  if (!plugin.proxy_url.empty()) cluster["proxy-url"] = plugin.proxy_url;
  const Result<std::string> ca = tls.ca.file.empty() ? tls.ca.text : ReadFile(tls.ca.file, kMiB);
  if (ca.ok() && !ca->empty()) cluster["certificate-authority-data"] = Base64Encode(*ca);
  if (const Result<Json> config = ParseJson(plugin.cluster_config); config.ok()) {
    cluster["config"] = *config;
  }
  return cluster;
}

Result<ExecCredential> ParseExecCredential(const ExecPlugin& plugin, std::string_view text) {
  const Result<Json> json = ParseJson(text);
  if (!json.ok() || JsonText(*json, {"kind"}) != "ExecCredential") {
    return Error{"did not print an ExecCredential in JSON"};
  }
  if (JsonText(*json, {"apiVersion"}) != plugin.api_version) {
    return Error{"did not answer in " + plugin.api_version + ", the kubeconfig's apiVersion"};
  }
  const std::string expiry = JsonText(*json, {"status", "expirationTimestamp"});
  ExecCredential credential{.token = JsonText(*json, {"status", "token"}),
                            .certificate = JsonText(*json, {"status", "clientCertificateData"}),
                            .key = JsonText(*json, {"status", "clientKeyData"}),
                            .expires = ParseTime(expiry)};
  if (!expiry.empty() && !credential.expires) {
    return Error{"printed an expirationTimestamp that is not RFC 3339"};
  }
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    return Error{"printed neither a token nor a certificate with its key"};
  }
  return credential;
}

}  // namespace

Result<ProcessOptions> PluginCommand(const ExecPlugin& plugin, const Identity& identity,
                                     Duration timeout, Terminal terminal) {
  const bool interactive =
      terminal.output && terminal.input && plugin.input != ExecPlugin::Input::kNever;
  if (!interactive && plugin.input == ExecPlugin::Input::kAlways) {
    return Error{
        fmt::format("the credential plugin {} has `interactiveMode: Always`, and there is no "
                    "terminal to offer; use IfAvailable or Never",
                    Quote(plugin.arguments.front()))};
  }
  Json request = {{"apiVersion", plugin.api_version},
                  {"kind", "ExecCredential"},
                  {"spec", {{"interactive", interactive}}}};
  if (plugin.wants_cluster) request["spec"]["cluster"] = ClusterInfo(plugin, identity);
  ProcessOptions command{.arguments = plugin.arguments,
                         .environment = plugin.environment,
                         .timeout = timeout,
                         .max_output_bytes = kMiB,
                         .foreground = terminal.output,
                         .reads_input = interactive};
  command.environment["KUBERNETES_EXEC_INFO"] = DumpJson(request);
  return command;
}

std::string PluginRemarks(std::string_view err) {
  err = Trim(err);
  return err.empty() ? "" : ": " + Printable(err.substr(err.size() - std::min(err.size(), kKiB)));
}

Result<ExecCredential> ReadPluginResult(const ExecPlugin& plugin,
                                        const Result<ProcessResult>& run) {
  const auto failure = [&plugin](std::string_view what, std::string_view detail = "") {
    return Error{fmt::format("the credential plugin {} {}{}", Quote(plugin.arguments.front()), what,
                             PluginRemarks(detail)),
                 ErrorCode::kUnavailable};
  };
  if (!run.ok()) return failure("did not start (" + run.error().message + ")", plugin.install_hint);
  if (run->timed_out) return failure("took longer than kubernetes.execTimeout", run->err);
  if (!run->ok()) return failure(run->Ending(), run->err);
  Result<ExecCredential> credential = ParseExecCredential(plugin, run->out);
  if (!credential.ok()) return failure(credential.error().message);
  return credential;
}

}  // namespace hotconf::kube
