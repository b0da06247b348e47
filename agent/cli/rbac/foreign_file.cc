#include "agent/cli/rbac/foreign_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <utility>

#include "base/core/hash.h"
#include "base/core/variables.h"

namespace hotconf::rbac {
namespace {

// Gives each unset variable a value that the reader takes as part of any name, and that can be
// found again in the rights.
class StandIns {
 public:
  StandIns(std::string_view agent_file, const std::string& pod_namespace) {
    if (!pod_namespace.empty()) {
      setenv("POD_NAMESPACE", pod_namespace.c_str(), /*overwrite=*/1);
      setenv("NAMESPACE", pod_namespace.c_str(), /*overwrite=*/0);
    }
    for (const std::string_view name : ExpandVariables(agent_file).unset) {
      const std::string value = "unset" + Sha256(name).substr(0, 6);
      setenv(std::string(name).c_str(), value.c_str(), /*overwrite=*/1);
      variables_.emplace(value, fmt::format("$({})", name));
    }
  }

  // One that `text` depends on, or nothing.
  std::string In(const std::string& text) const {
    for (const auto& [value, variable] : variables_) {
      if (text.find(value) != std::string::npos) return variable;
    }
    return "";
  }

 private:
  std::map<std::string, std::string> variables_;
};

// No right depends on what is in a schema or a template, or on who a user is.
bool IsAboutThisMachine(const Error& error, const std::filesystem::path& agent_file) {
  constexpr std::array kSettings = {".template", ".goTemplate", ".owner", ".group", "].schema"};
  if (error.source != agent_file.native()) return error.code != ErrorCode::kInvalid;
  return std::ranges::any_of(kSettings, [&](const char* key) { return error.key.ends_with(key); });
}

void AddOnce(Errors& errors, Error error) {
  if (std::ranges::count(errors, error) == 0) errors.push_back(std::move(error));
}

// Only a ConfigMap's name may stay unknown: any other guess would give away too much.
void SettleUnknownNames(const StandIns& stand_ins, Needs& needs, Findings& found) {
  const auto refuse = [&](const std::string& text, std::string_view what) {
    const std::string variable = stand_ins.In(text);
    if (variable.empty()) return;
    AddOnce(found.errors, {fmt::format("{} depends on {}; set that variable as it is in the pod",
                                       what, variable)});
  };
  for (const kube::ObjectKey& source : needs.confinement.revised) {
    refuse(source.name, "the ConfigMap that revisions must equal");
  }
  kube::Grants settled;
  for (kube::Grant grant : needs.grants) {
    refuse(grant.ns.value_or(""), "a source's namespace");
    if (grant.resource != "configmaps")
      refuse(grant.name, "the name of one of the " + grant.resource);
    if (const std::string variable = stand_ins.In(grant.name); !variable.empty()) {
      AddOnce(found.warnings,
              {fmt::format("a ConfigMap's name depends on {}, which is not set, so the right is to "
                           "every ConfigMap in its namespace",
                           variable)});
      grant.name.clear();
    }
    settled.insert(std::move(grant));
  }
  needs.grants = kube::Least(settled);
}

}  // namespace

Needs NeedsOfForeignFile(const std::filesystem::path& path, const std::string& pod_namespace,
                         const std::vector<Feature>& features, Findings& found) {
  const Result<Node> document = ParseAgentFile(path);
  if (!document.ok()) {
    found.errors.push_back(document.error());
    return {};
  }
  const StandIns stand_ins(ToJsonText(*document), pod_namespace);
  const AgentFile file = LoadAgentFile(path, features, found.errors);
  std::erase_if(found.errors, [&](const Error& error) { return IsAboutThisMachine(error, path); });
  if (!found.errors.empty()) return {};
  Needs needs = NeedsOf(file, pod_namespace);
  SettleUnknownNames(stand_ins, needs, found);
  return needs;
}

}  // namespace hotconf::rbac
