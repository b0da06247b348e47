#include "agent/cli/rbac/command.h"

#include <fmt/core.h>

#include "agent/cli/rbac/foreign_file.h"
#include "base/core/json.h"
#include "base/document/yaml.h"
#include "base/kube/syntax.h"

namespace hotconf::rbac {
namespace {

constexpr const char* kRbacDetails = R"(Example:
  hotconf rbac -c agent.yaml --service-account app -n shop | kubectl apply -f -

Prints Roles and their bindings, and for a source with `rollout` the admission policies that confine
them. It contacts nothing, and needs none of the files that the agent file names. Without -n the
namespace is the file's kubernetes.namespace, or else is left to whoever applies the output.

Exits 0, or 1 if the agent file is invalid.)";

ExitCode PrintRights(const Arguments& arguments, const std::vector<Feature>& features) {
  const std::string account = arguments.Text("--service-account");
  if (const Result<void> valid = CheckDnsSubdomain(account); !valid.ok()) {
    return Fail(valid.error().In("--service-account"), ExitCode::kUsage);
  }
  const Result<std::string> ns = ReadNamespaceFlag(arguments);
  if (!ns.ok()) return Fail(ns.error(), ExitCode::kUsage);

  Findings found;
  const Needs needs = NeedsOfForeignFile(arguments.Text("--config"), *ns, features, found);
  if (!found.errors.empty()) return Fail(found.errors);
  const Result<std::vector<Json>> objects =
      ObjectsFor(needs, {account, ns->empty() ? needs.ns : *ns, account + "-hotconf"});
  if (!objects.ok()) return Fail(objects.error(), ExitCode::kUsage);
  PrintWarnings(found.warnings);
  if (objects->empty()) fmt::print(stderr, "this agent file needs no rights\n");
  for (const Json& object : *objects) fmt::print("---\n{}", WriteYaml(object));
  return ExitCode::kOk;
}

}  // namespace

Result<std::string> ReadNamespaceFlag(const Arguments& arguments) {
  std::string ns = arguments.Text("--namespace");
  const Result<void> valid = CheckDnsLabel(ns);
  if (arguments.Has("--namespace") && !valid.ok()) return valid.error().In("--namespace");
  return ns;
}

Command RbacCommand(const std::vector<Feature>& features) {
  return {"rbac",
          "Print the least Kubernetes rights with which an agent file works",
          kRbacDetails,
          {{"-c,--config", "FILE", "The agent file", /*required=*/true},
           {"--service-account", "NAME", "The account that the agent runs as", /*required=*/true},
           {"-n,--namespace", "NS", "The namespace of that account, and of the agent's pod"}},
          [&features](const Arguments& arguments) { return PrintRights(arguments, features); }};
}

}  // namespace hotconf::rbac
