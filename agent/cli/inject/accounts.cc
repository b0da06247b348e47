#include "agent/cli/inject/accounts.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/cli/inject/nodes.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::inject {
namespace {

// Of a role that is not among the manifests, nothing is known.
bool MayCoverLeases(const Node* role) {
  const auto covers = [](const Node& resource) {
    return resource.text == "leases" || resource.text == "controllerrevisions" ||
           resource.text == "*";
  };
  const std::vector<Node>& rules = At(*role, {"rules"}).children;
  return rules.empty() || std::ranges::any_of(rules, [&](const Node& rule) {
           return std::ranges::any_of(At(rule, {"resources"}).children, covers);
         });
}

// `account` is the null node if the manifests lack it.
bool MountsToken(const Pod& pod, const Node& account) {
  return pod.mounts_token.value_or(
      AsKubernetesReads(At(account, {"automountServiceAccountToken"})) != false);
}

}  // namespace

bool Accounts::Names(const Node& reference, const std::string& fallback,
                     const kube::ObjectKey& key) const {
  std::string ns = At(reference, {"namespace"}).text;
  if (ns.empty()) ns = fallback.empty() ? ns_ : fallback;
  return At(reference, {"name"}).text == key.name && (ns.empty() || key.ns.empty() || ns == key.ns);
}

const Node& Accounts::Find(const std::string& kind, const kube::ObjectKey& key) const {
  static const Node kNone;
  const auto found = std::ranges::find_if(objects_, [&](const Node* object) {
    return At(*object, {"kind"}).text == kind && Names(At(*object, {"metadata"}), "", key);
  });
  return found != objects_.end() ? **found : kNone;
}

std::vector<const Node*> Accounts::RolesOf(const kube::ObjectKey& account) const {
  std::vector<const Node*> roles;
  for (const Node* binding : objects_) {
    if (!At(*binding, {"kind"}).text.ends_with("RoleBinding")) continue;
    const std::string& ns = At(*binding, {"metadata", "namespace"}).text;
    const auto is_account = [&](const Node& subject) {
      return At(subject, {"kind"}).text == "ServiceAccount" && Names(subject, ns, account);
    };
    if (std::ranges::none_of(At(*binding, {"subjects"}).children, is_account)) continue;
    const std::string& kind = At(*binding, {"roleRef", "kind"}).text;
    roles.push_back(
        &Find(kind, {kind == "Role" ? ns : "", At(*binding, {"roleRef", "name"}).text}));
  }
  return roles;
}

Account Accounts::ReplaceDefault(const Plan& plan, const kube::ObjectKey& own,
                                 Findings& found) const {
  const kube::ObjectKey usual{own.ns, "default"};
  const Pod& pod = plan.pod;
  const Node& written = Find("ServiceAccount", usual);
  // A token that is asked for, or that has rights, is taken to be in use.
  if (pod.projects_token || pod.mounts_token.value_or(!RolesOf(usual).empty())) {
    found.errors.push_back(
        {"it uses a token of the default service account, which every pod shares and so gets no "
         "rights from hotconf; give it an account of its own with serviceAccountName, or if it "
         "needs no token, set automountServiceAccountToken: false"});
    return {};
  }
  if (MountsToken(pod, written)) {
    found.warnings.push_back(
        {"its containers lose the token of the default service account; if they use it, give the "
         "pod an account of its own with serviceAccountName, and if not, set "
         "automountServiceAccountToken: false"});
  }
  if (!pod.has_pull_secrets && written.is_null()) {
    found.warnings.push_back(
        {"it leaves the default service account, and so loses any imagePullSecrets of that; if its "
         "images need them, list them in the pod"});
  }
  return {.name = own.name, .is_new = true, .pull_secrets = At(written, {"imagePullSecrets"})};
}

Account Accounts::Choose(const Plan& plan, const kube::ObjectKey& own, Findings& found) {
  if (plan.pod.account.empty()) return ReplaceDefault(plan, own, found);
  const kube::ObjectKey account{own.ns, plan.pod.account};
  const bool paced = !plan.wishes.rollout.is_null();
  if (paced && (std::ranges::any_of(RolesOf(account), MayCoverLeases) ||
                !confined_.insert(account).second)) {
    found.errors.push_back(
        {.message = fmt::format("its admission policy would let the service account {} write no "
                                "other Lease or revision, and another role or rollout may need "
                                "that; give the pod an account of its own",
                                Quote(account.name)),
         .key = "hotconf/rollout"});
  }
  if (MountsToken(plan.pod, Find("ServiceAccount", account)) || plan.pod.projects_token) {
    found.warnings.push_back(
        {fmt::format("its containers have a token of the service account {}, which gains the "
                     "sidecar's rights{}; if "
                     "they need none, set automountServiceAccountToken: false",
                     Quote(account.name), paced ? " and may then write no other Lease" : "")});
  }
  return {.name = account.name};
}

}  // namespace hotconf::inject
