// A Placement: which clusters a workload asks for. Plain values: any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/debugger/placement/hub.h"
#include "base/core/result.h"
#include "base/document/reader.h"
#include "base/kube/selector.h"

namespace hotconf::placement {

// A cluster must satisfy both selectors.
struct Predicate {
  Result<Selector> labels = Selector();
  Result<Selector> claims = Selector();
  bool has_cel = false;
};

struct Toleration {
  std::string key;
  std::string op;
  std::string value;
  std::string effect;
  std::optional<int64_t> seconds;
};

// One entry of prioritizerPolicy.configurations.
struct PrioritizerConfig {
  struct AddOn {
    std::string resource;
    std::string score;
  };

  bool has_coordinate = false;
  std::optional<std::string> built_in;  // If its type is BuiltIn.
  std::optional<AddOn> add_on;
  int64_t weight = 1;
};

struct Placement {
  static constexpr Kind kKind{"Placement", "v1beta1", "placements", true};
  // Applies the defaults of the custom resource. What could not be stored as a Placement goes to
  // the reader's errors. What could, yet cannot be evaluated, is left for Evaluate() to report.
  static Placement Read(const Reader& object);

  std::string name;
  std::string ns;
  std::vector<std::string> cluster_sets;
  std::optional<size_t> number_of_clusters;
  std::vector<Predicate> predicates;
  std::vector<Toleration> tolerations;
  std::string mode;
  std::vector<PrioritizerConfig> prioritizers;

  // As JSON: the spec as it was given, a little of the metadata, and no status.
  std::string echo;
  size_t spec_bytes = 0;  // Of its spec as compact JSON.
  Errors unknown_keys;
};

// Holds a Placement against the schema of its custom resource. The errors are values of the wrong
// JSON type, such as "3" for 3, which a Reader would accept. The warnings are the unknown keys of
// its spec, which the API server would drop.
Findings CheckShape(const Node& placement);

}  // namespace hotconf::placement
