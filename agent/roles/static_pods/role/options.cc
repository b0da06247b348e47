#include "agent/roles/static_pods/role/options.h"

#include <algorithm>

#include "base/kube/syntax.h"

namespace hotconf::staticpods {
namespace {

std::vector<std::string> ReadComponents(const Reader& list) {
  std::vector<std::string> components;
  for (const Reader& item : list.Items()) {
    const std::string name = ReadChecked(item, CheckDnsLabel);
    if (name.empty()) item.Fail("must be a name");
    if (std::ranges::find(components, name) != components.end()) item.Fail("is listed twice");
    components.push_back(name);
  }
  if (list.node().is_list() && components.empty()) list.Fail("must name at least one component");
  return components;
}

std::vector<std::string> ReadAllowUnverified(const Reader& list,
                                             const std::vector<std::string>& components) {
  std::vector<std::string> names;
  for (const Reader& item : list.Items()) {
    names.push_back(ReadChecked(item, CheckDnsLabel));
    if (std::ranges::count(components, names.back()) == 0) item.Fail("is not among the components");
  }
  return names;
}

Timing ReadTiming(const Reader& verify) {
  verify.Only({"timeout", "for", "interval", "probeTimeout"});
  const Timing usual;
  return {.timeout = verify["timeout"].PositiveTime(usual.timeout),
          .hold = verify["for"].Time(usual.hold),
          .interval = verify["interval"].PositiveTime(usual.interval),
          .probe_timeout = verify["probeTimeout"].PositiveTime(usual.probe_timeout)};
}

std::filesystem::path AbsolutePath(const Reader& reader, const PlanContext& context) {
  const std::filesystem::path path = reader.Path(context.base);
  return path.empty() ? path : std::filesystem::absolute(path).lexically_normal();
}

}  // namespace

bool Options::AllowsUnverified(const std::string& component) const {
  return std::ranges::count(allow_unverified, component) > 0;
}

Options ReadOptions(const Reader& section, const PlanContext& context) {
  section.Only({"directory", "components", "filesDirectory", "patchDirectory", "lease", "verify",
                "allowUnverified", "retryInterval", "maxFileBytes", "haltsKept"});
  section["lease"].Only({"name", "namespace"});
  const Options usual;
  Options options{
      .directory = AbsolutePath(section.Required("directory"), context),
      .components = ReadComponents(section.Required("components")),
      .files_directory = AbsolutePath(section["filesDirectory"], context),
      .patch_directory = AbsolutePath(section["patchDirectory"], context),
      .lease_name = ReadChecked(section["lease"]["name"], CheckDnsSubdomain, kDefaultLease),
      .lease_namespace = ReadChecked(section["lease"]["namespace"], CheckDnsLabel),
      .verify = ReadTiming(section["verify"]),
      .retry_interval = section["retryInterval"].PositiveTime(usual.retry_interval),
      .max_file_bytes = section["maxFileBytes"].Size(usual.max_file_bytes),
      .halts_kept = section["haltsKept"].Size(usual.halts_kept),
      .limits = context.limits};
  options.allow_unverified = ReadAllowUnverified(section["allowUnverified"], options.components);
  if (!section.present()) section.Fail("needs directory and components");
  if (!context.has_state_dir) section.Fail("needs stateDir, where the way back is kept");
  if (section["lease"].present() && !context.has_kubernetes) {
    section["lease"].Fail("needs an API server; add a kubernetes section");
  }
  if (!options.directory.empty() && options.patch_directory == options.directory) {
    section["patchDirectory"].Fail("must not be the folder that the kubelet reads");
  }
  return options;
}

}  // namespace hotconf::staticpods
