// Which service account a pod with the sidecar runs as, so that nobody else gains its rights. Pure.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "agent/cli/inject/plan.h"
#include "base/kube/resource.h"

namespace hotconf::inject {

struct Account {
  std::string name;
  // It is to be made, in place of the namespace's default one, and only the sidecar has its token.
  bool is_new = false;
  Node pull_secrets;  // For a new one.
};

// What the manifests say of service accounts. An empty namespace may be any.
class Accounts {
 public:
  // The objects must outlive it. `ns` is of those that state none.
  Accounts(std::vector<const Node*> objects, std::string ns)
      : objects_(std::move(objects)), ns_(std::move(ns)) {}

  // `own` is the name that a new one would have, in the workload's namespace.
  Account Choose(const Plan& plan, const kube::ObjectKey& own, Findings& found);

 private:
  // `fallback` is the namespace of a reference that states none.
  bool Names(const Node& reference, const std::string& fallback, const kube::ObjectKey& key) const;
  // The null node if the manifests lack it.
  const Node& Find(const std::string& kind, const kube::ObjectKey& key) const;
  // Those that are bound to it, as Find() gives them.
  std::vector<const Node*> RolesOf(const kube::ObjectKey& account) const;
  Account ReplaceDefault(const Plan& plan, const kube::ObjectKey& own, Findings& found) const;

  std::vector<const Node*> objects_;
  std::string ns_;
  std::set<kube::ObjectKey> confined_;  // Those that have been chosen for a rollout.
};

}  // namespace hotconf::inject
