#include <system_error>

#include "agent/role/role.h"
#include "agent/roles/static_pods/role/commands.h"
#include "agent/roles/static_pods/role/static_pods_role.h"
#include "base/core/host.h"
#include "base/core/text.h"

namespace hotconf::staticpods {

std::map<std::string, std::string> StaticPodsPlan::fixed() const {
  return {{"directory", options.directory},
          {"components", Join(options.components, ", ")},
          {"filesDirectory", options.files_directory},
          {"patchDirectory", options.patch_directory},
          {"lease.name", options.lease_name},
          {"lease.namespace", options.lease_namespace}};
}

Result<std::unique_ptr<Role>> StaticPodsPlan::Start(const Host& host) const {
  std::error_code unused;
  if (std::filesystem::equivalent(host.state_dir, options.directory, unused)) {
    return Error{"stateDir must not be the folder that the kubelet reads"};
  }
  // The kubelet's default for the name of its Node.
  const std::string node = host.node_name.empty() ? ToLower(HostName()) : host.node_name;
  if (node.empty()) {
    return Error{"staticPods needs a name for this node; set kubernetes.nodeName"};
  }
  const Result<LeaseMemory> memory =
      host.kube != nullptr ? StaticPodsRole::MemoryFileFor(host, options).Load() : LeaseMemory();
  // To go on without a copy that may be sound would write over its halts.
  if (!memory.ok() && memory.error().code == ErrorCode::kUnavailable) return memory.error();
  return std::make_unique<StaticPodsRole>(host, options, node, memory);
}

// The `staticPods` section and the `static-pods` commands.
Feature MakeFeature() {
  return {.section = "staticPods",
          .read =
              [](const Reader& section, const PlanContext& context) {
                return std::make_unique<StaticPodsPlan>(ReadOptions(section, context));
              },
          .compilers = {MakeCompiler(std::nullopt)},
          .commands = {RenderCommand(), ClearTurnCommand(), ClearHaltsCommand()}};
}

}  // namespace hotconf::staticpods
