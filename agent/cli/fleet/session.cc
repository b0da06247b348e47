#include "agent/cli/fleet/session.h"

namespace hotconf::fleet {

std::vector<Flag> Session::Flags() {
  return {{"--kubeconfig", "FILE", "Default: in-cluster, else $KUBECONFIG, else ~/.kube/config"},
          {"--context", "NAME", "The kubeconfig's context"},
          {"-n,--namespace", "NS", "The agents' namespace"},
          {"--lease", "NAME", "The agents' rollouts.lease (default hotconf-rollout)"}};
}

kube::ClientOptions Session::WithFlags(const Arguments& arguments, kube::ClientOptions options) {
  options.kubeconfig = arguments.Text("--kubeconfig", options.kubeconfig.native());
  options.context = arguments.Text("--context", options.context);
  options.ns = arguments.Text("--namespace", options.ns);
  return options;
}

Result<std::unique_ptr<Session>> Session::Open(const Arguments& arguments,
                                               kube::ClientOptions options,
                                               std::string_view lease) {
  auto session = std::make_unique<Session>();
  auto client = kube::Client::Open(session->loop_, session->http_, session->log_,
                                   WithFlags(arguments, std::move(options)));
  if (!client.ok()) return client.error();
  session->client_ = *std::move(client);
  session->lease_ = arguments.Text("--lease", lease);
  return session;
}

Result<kube::Lease> Session::UpdateLease(kube::LeaseClient::Mutate mutate) {
  std::optional<Result<kube::Lease>> stored;
  kube::LeaseClient writer(*client_, client_->default_namespace(), lease_);
  writer.Update(std::move(mutate), [&](Result<kube::Lease> result) {
    stored = std::move(result);
    loop_.Stop();
  });
  loop_.Run();
  return std::move(stored).value();
}

}  // namespace hotconf::fleet
