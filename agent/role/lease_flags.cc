#include "agent/role/lease_flags.h"

#include <fmt/core.h>

namespace hotconf {

std::vector<Flag> WithLeaseFlags(std::vector<Flag> flags, std::string_view default_lease) {
  flags.insert(
      flags.end(),
      {{"--kubeconfig", "FILE", "Default: $KUBECONFIG, else ~/.kube/config, else in-cluster"},
       {"--context", "NAME", "The kubeconfig's context"},
       {"-n,--namespace", "NS", "The agents' namespace"},
       {"--lease", "NAME", fmt::format("The agents' Lease (default {})", default_lease)}});
  return flags;
}

kube::ClientOptions ClusterOptions(const Arguments& arguments, kube::ClientOptions options) {
  options.kubeconfig = arguments.Text("--kubeconfig", options.kubeconfig.native());
  options.context = arguments.Text("--context", options.context);
  options.ns = arguments.Text("--namespace", options.ns);
  return options;
}

}  // namespace hotconf
