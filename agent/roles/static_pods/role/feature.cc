#include <system_error>
#include <utility>

#include "agent/role/role.h"
#include "agent/roles/static_pods/role/commands.h"
#include "agent/roles/static_pods/role/keeper.h"
#include "base/core/host.h"
#include "base/core/text.h"

namespace hotconf::staticpods {
namespace {

class StaticPodsPlan final : public RolePlan {
 public:
  explicit StaticPodsPlan(Options options) : options_(std::move(options)) {}

  std::vector<Compiler> compilers() const override { return {MakeCompiler(options_)}; }

  std::map<std::string, std::string> fixed() const override {
    return {{"directory", options_.directory},
            {"components", Join(options_.components, ", ")},
            {"filesDirectory", options_.files_directory},
            {"patchDirectory", options_.patch_directory},
            {"lease.name", options_.lease_name},
            {"lease.namespace", options_.lease_namespace}};
  }

  Result<std::unique_ptr<Role>> Start(const Host& host) const override {
    std::error_code unused;
    if (std::filesystem::equivalent(host.state_dir, options_.directory, unused)) {
      return Error{"stateDir must not be the folder that the kubelet reads"};
    }
    // The kubelet's default for the name of its Node.
    const std::string node = host.node_name.empty() ? ToLower(HostName()) : host.node_name;
    if (node.empty()) {
      return Error{"staticPods needs a name for this node; set kubernetes.nodeName"};
    }
    return std::make_unique<Keeper>(host, options_, node, OptionsOf);
  }

 private:
  static const Options& OptionsOf(const RolePlan& plan) {
    return dynamic_cast<const StaticPodsPlan&>(plan).options_;
  }

  Options options_;
};

}  // namespace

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
