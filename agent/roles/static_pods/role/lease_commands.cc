// The commands that change the Lease, from anywhere that has a kubeconfig.
#include <fmt/core.h>

#include "agent/halt/halt.h"
#include "agent/role/lease_flags.h"
#include "agent/roles/static_pods/role/commands.h"
#include "agent/roles/static_pods/role/options.h"
#include "agent/roles/static_pods/role/roll.h"
#include "base/core/text.h"
#include "base/kube/blocking_connection.h"

namespace hotconf::staticpods {
namespace {

// Returns the Lease as it was before `mutate`.
Result<kube::Lease> EditLease(const Arguments& arguments, const kube::LeaseClient::Mutate& mutate) {
  kube::BlockingConnection cluster;
  if (const auto opened = cluster.Open(ClusterOptions(arguments)); !opened.ok())
    return opened.error();
  const std::string name = arguments.Text("--lease", kDefaultLease);
  kube::Lease before;
  const Result<kube::Lease> stored = cluster.UpdateLease(name, [&](kube::Lease& lease) {
    before = lease;
    return mutate(lease);
  });
  if (!stored.ok()) return stored.error();
  if (before.exists()) return before;
  return Error{fmt::format("there is no Lease {}/{}; check --namespace and --lease",
                           cluster.client()->default_namespace(), name)};
}

ExitCode ClearTurn(const Arguments& arguments) {
  const std::string named = arguments.Text("--holder");
  std::vector<std::string> excused;
  const Result<kube::Lease> before = EditLease(arguments, [&](kube::Lease& lease) {
    excused = Excuse(lease, named);
    return !excused.empty();
  });
  if (!before.ok()) return Fail(before.error());
  for (const std::string& node : excused) {
    fmt::print("{} {}\n", node == before->holder ? "cleared the turn of" : "no node now waits for",
               Printable(node));
  }
  if (!excused.empty()) return ExitCode::kOk;
  if (!before->holder.empty()) {
    return Fail(Error{fmt::format("{} holds the turn, so it was left alone", before->holder)});
  }
  fmt::print("no node holds the turn\n");
  return ExitCode::kOk;
}

ExitCode ClearHalts(const Arguments& arguments) {
  const std::string component = arguments.Text("--component");
  bool cleared = false;
  const Result<kube::Lease> before = EditLease(arguments, [&](kube::Lease& lease) {
    cleared = component.empty() ? halt::ClearHalts(lease) : halt::ClearHalts(lease, component);
    return cleared;
  });
  if (!before.ok()) return Fail(before.error());
  fmt::print("{}\n",
             cleared ? "cleared; what had failed will be tried again" : "nothing is halted");
  return ExitCode::kOk;
}

}  // namespace

Command ClearTurnCommand() {
  return {.name = "static-pods clear-turn",
          .summary = "Let the others go on without a node that has the turn, or is ill",
          .details =
              "The next node then restarts its component, so first make sure that the "
              "cluster can spare it.\n\n"
              "  hotconf static-pods clear-turn -n kube-system --holder cp-2\n\n"
              "Exits 1 if it did nothing, and another node holds the turn.",
          .flags =
              WithLeaseFlags({{"--holder", "NODE", "Go on without this node only"}}, kDefaultLease),
          .run = ClearTurn};
}

Command ClearHaltsCommand() {
  return {.name = "static-pods clear-halts",
          .summary = "Let the nodes try again a change that failed",
          .details =
              "For a failure that was not the change's fault. An edit needs no clearing.\n\n"
              "  hotconf static-pods clear-halts -n kube-system\n\n"
              "Exits 1 if the Lease cannot be changed.",
          .flags = WithLeaseFlags({{"--component", "NAME", "Only the halts of this component"}},
                                  kDefaultLease),
          .run = ClearHalts};
}

}  // namespace hotconf::staticpods
