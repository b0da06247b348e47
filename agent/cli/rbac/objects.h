// From an agent file to the objects that give a service account its rights. Pure.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/host/runtime/agent_file.h"
#include "base/core/json_fwd.h"
#include "base/kube/rights.h"

namespace hotconf::rbac {

struct Needs {
  std::string ns;  // The agent's default namespace.
  kube::Grants grants;
  kube::Confinement confinement;
};

// Of an agent that runs in `pod_namespace`, which is empty if that is not known.
Needs NeedsOf(const AgentFile& file, const std::string& pod_namespace);

struct Grantee {
  std::string account;
  std::string ns;    // If empty, the objects go wherever they are applied.
  std::string name;  // Of its Role there. Objects elsewhere have the namespace in their names too.
  // Each role's name ends in a digest of its rules, so that new rights replace no earlier ones.
  bool versioned = false;
};

// Policies first, so that no right is ever without the one that confines it. Fails if an object
// would have to name the account's namespace, and that is not known.
Result<std::vector<Json>> ObjectsFor(const Needs& needs, const Grantee& grantee);

// An object with nothing but its identity. `ns` may be empty.
Json NewObject(std::string_view api_version, std::string_view kind, const std::string& ns,
               const std::string& name);
// `name`, or if it has more than `most` bytes, its start and a digest of it.
std::string Shortened(const std::string& name, size_t most);

}  // namespace hotconf::rbac
