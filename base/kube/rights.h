// What an agent must be allowed, collected from the parts that make the requests. Each gives the
// path that it would send, so a right cannot name another object than the request does. Pure.
#pragma once

#include <compare>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/kube/resource.h"

namespace hotconf::kube {

// In a path, stands for a namespace or a name that is only known when the request is made.
inline constexpr const char* kAnyName = "*";

// One verb, as RBAC knows it.
struct Grant {
  std::optional<std::string> ns;  // Nothing for the whole cluster.
  std::string group;
  std::string resource;  // "pods", or "pods/binding".
  std::string name;      // Empty for every object.
  std::string verb;

  auto operator<=>(const Grant&) const = default;
};

using Grants = std::set<Grant>;

// Without those that a wider one includes.
Grants Least(const Grants& grants);

// The writes that RBAC cannot narrow enough, so that an admission policy has to.
struct Confinement {
  std::set<std::string> leases;       // Those in the default namespace whose names are known.
  std::set<std::string> lease_stems;  // Others there are named STEM-DIGEST, with 16 digits.
  std::set<ObjectKey> revised;        // The ConfigMaps that revisions are copies of.
};

class Rights {
 public:
  // The namespace is empty if it is not known yet, and is then so in the grants too.
  explicit Rights(std::string default_namespace)
      : default_namespace_(std::move(default_namespace)) {}

  // As the Client's.
  const std::string& default_namespace() const { return default_namespace_; }

  // `path` is that of a collection, an object or a subresource.
  void Add(std::initializer_list<std::string_view> verbs, std::string_view path);
  // What a Cache of `resource` needs.
  void Watch(const Resource& resource);
  Confinement& confinement() { return confinement_; }

  const Grants& grants() const { return grants_; }
  const Confinement& confinement() const { return confinement_; }

 private:
  std::string default_namespace_;
  Grants grants_;
  Confinement confinement_;
};

}  // namespace hotconf::kube
