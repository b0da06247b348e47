#include "agent/cli/rbac/objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "base/core/hash.h"
#include "base/core/json.h"
#include "base/core/replace.h"
#include "base/core/text.h"

namespace hotconf::rbac {
namespace {

constexpr const char* kPolicySpecs =
#include "policies.yaml.inc"
    ;
constexpr const char* kRbacGroup = "rbac.authorization.k8s.io";
constexpr const char* kRbacVersion = "rbac.authorization.k8s.io/v1";
constexpr const char* kPolicyVersion = "admissionregistration.k8s.io/v1";
constexpr size_t kLongestName = 253;

using Names = std::set<std::string>;
using Scope = std::optional<std::string>;  // As Grant::ns.

// A namespace has no dot, so no two grantees share such a name.
std::string NameElsewhere(const Grantee& grantee, const std::string& suffix = "") {
  return Shortened(grantee.name + "." + grantee.ns + suffix, kLongestName);
}

// One for each resource and set of names.
Json RulesIn(const Scope& scope, const kube::Grants& grants) {
  std::map<std::tuple<std::string, std::string, std::string>, Names> names_by_verb;
  for (const kube::Grant& grant : grants) {
    if (grant.ns != scope) continue;
    Names& names = names_by_verb[{grant.group, grant.resource, grant.verb}];
    if (!grant.name.empty()) names.insert(grant.name);
  }
  std::map<std::tuple<std::string, std::string, Names>, Names> verbs_by_names;
  for (const auto& [key, names] : names_by_verb) {
    const auto& [group, resource, verb] = key;
    verbs_by_names[{group, resource, names}].insert(verb);
  }
  Json rules = Json::array();
  for (const auto& [key, verbs] : verbs_by_names) {
    const auto& [group, resource, names] = key;
    Json rule = {{"apiGroups", Json::array({group})},
                 {"resources", Json::array({resource})},
                 {"verbs", verbs}};
    if (!names.empty()) rule["resourceNames"] = names;
    rules.push_back(std::move(rule));
  }
  return rules;
}

void AddRole(const Scope& scope, const Needs& needs, const Grantee& grantee,
             std::vector<Json>& objects) {
  const std::string kind = scope ? "Role" : "ClusterRole";
  const Json rules = RulesIn(scope, needs.grants);
  const std::string suffix = grantee.versioned ? "-" + Sha256(DumpJson(rules)).substr(0, 10) : "";
  const std::string name = scope == grantee.ns ? Shortened(grantee.name + suffix, kLongestName)
                                               : NameElsewhere(grantee, suffix);
  Json role = NewObject(kRbacVersion, kind, scope.value_or(""), name);
  role["rules"] = rules;
  objects.push_back(std::move(role));

  Json subject = {{"kind", "ServiceAccount"}, {"name", grantee.account}};
  if (!grantee.ns.empty()) subject["namespace"] = grantee.ns;
  Json binding = NewObject(kRbacVersion, kind + "Binding", scope.value_or(""), name);
  binding["roleRef"] = {{"apiGroup", kRbacGroup}, {"kind", kind}, {"name", name}};
  binding["subjects"] = Json::array({subject});
  objects.push_back(std::move(binding));
}

Json PolicySpecs(const kube::Confinement& confinement, const Grantee& grantee) {
  std::vector<std::string> leases(confinement.leases.begin(), confinement.leases.end());
  for (const std::string& stem : confinement.lease_stems) leases.push_back(stem + "-[0-9a-f]{16}");
  Json sources = Json::array();
  for (const kube::ObjectKey& source : confinement.revised) {
    sources.push_back(source.ns + "/" + source.name);
  }
  std::string text =
      ReplaceAll(kPolicySpecs, "%USER%",
                 fmt::format("system:serviceaccount:{}:{}", grantee.ns, grantee.account));
  text = ReplaceAll(std::move(text), "%LEASES%", ReplaceAll(Join(leases, "|"), ".", "[.]"));
  return ToJson(*ParseDocument(ReplaceAll(std::move(text), "%SOURCES%", DumpJson(sources))));
}

void AddPolicies(const Needs& needs, const Grantee& grantee, std::vector<Json>& objects) {
  const Json specs = PolicySpecs(needs.confinement, grantee);
  const auto add_policy = [&](const std::string& which) {
    objects.push_back(NewObject(kPolicyVersion, "ValidatingAdmissionPolicy", "",
                                NameElsewhere(grantee, "." + which)));
    objects.back()["spec"] = specs.at(which);
  };
  const auto bind = [&](const std::string& which, const std::string& suffix) -> Json& {
    objects.push_back(NewObject(kPolicyVersion, "ValidatingAdmissionPolicyBinding", "",
                                NameElsewhere(grantee, "." + which + suffix)));
    Json& spec = objects.back()["spec"];
    spec["policyName"] = NameElsewhere(grantee, "." + which);
    spec["validationActions"] = Json::array({"Deny"});
    spec["matchResources"]["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"] =
        needs.ns;
    return spec;
  };
  add_policy("writes");
  bind("writes", "");
  if (!needs.confinement.revised.empty()) add_policy("revisions");
  for (const kube::ObjectKey& source : needs.confinement.revised) {
    bind("revisions", "." + source.ns + "." + source.name)["paramRef"] = {
        {"namespace", source.ns}, {"name", source.name}, {"parameterNotFoundAction", "Deny"}};
  }
}

}  // namespace

Needs NeedsOf(const AgentFile& file, const std::string& pod_namespace) {
  if (!file.kubernetes) return {};
  kube::Rights rights(file.kubernetes->ns.empty() ? pod_namespace : file.kubernetes->ns);
  AddEngineRights(file, rights);
  for (const auto& [section, plan] : file.roles) plan->AddRights(rights);
  return {rights.default_namespace(), kube::Least(rights.grants()), rights.confinement()};
}

Result<std::vector<Json>> ObjectsFor(const Needs& needs, const Grantee& grantee) {
  std::set<Scope> scopes;
  for (const kube::Grant& grant : needs.grants) scopes.insert(grant.ns);
  const bool confined = !needs.confinement.lease_stems.empty();
  const auto is_elsewhere = [&](const Scope& scope) { return scope != grantee.ns; };
  if (grantee.ns.empty() && (confined || std::ranges::any_of(scopes, is_elsewhere))) {
    return Error{fmt::format("{} must name the service account's namespace; give it with -n",
                             confined ? "the admission policy for a rollout"
                                      : "a right in another namespace or in the whole cluster")};
  }
  std::vector<Json> objects;
  if (confined) AddPolicies(needs, grantee, objects);
  for (const Scope& scope : scopes) AddRole(scope, needs, grantee, objects);
  return objects;
}

Json NewObject(std::string_view api_version, std::string_view kind, const std::string& ns,
               const std::string& name) {
  Json object = {{"apiVersion", api_version}, {"kind", kind}, {"metadata", {{"name", name}}}};
  if (!ns.empty()) object["metadata"]["namespace"] = ns;
  return object;
}

std::string Shortened(const std::string& name, size_t most) {
  constexpr size_t kDigits = 10;
  if (name.size() <= most) return name;
  std::string start = name.substr(0, most - kDigits - 1);
  start.erase(start.find_last_not_of(".-") + 1);
  return start + "-" + Sha256(name).substr(0, kDigits);
}

}  // namespace hotconf::rbac
