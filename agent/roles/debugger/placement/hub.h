// The objects on an Open Cluster Management hub that decide a placement, cut to the fields that
// count. Plain values: any thread. Each Read() adds its mistakes to the reader's errors.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/debugger/placement/packed_labels.h"
#include "base/core/result.h"
#include "base/core/time.h"
#include "base/document/reader.h"
#include "base/kube/selector.h"

namespace hotconf::placement {

inline constexpr std::string_view kGroup = "cluster.open-cluster-management.io";

// How the API server names a kind of kGroup.
struct Kind {
  std::string_view name;
  std::string_view version;
  std::string_view plural;
  bool namespaced;
};

// A selector, or why it is invalid. That is a fault only once the selector is needed.
Result<Selector> ReadSelector(const Reader& reader);

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::optional<WallTime> added;

  bool operator==(const Taint&) const = default;
};

struct Cluster {
  static constexpr Kind kKind{"ManagedCluster", "v1", "managedclusters", false};
  static Cluster Read(const Reader& object);

  std::string name;
  PackedLabels labels;
  PackedLabels claims;
  std::vector<Taint> taints;
  // What is allocatable, if the cluster reports a capacity as well.
  std::optional<double> cpu;
  std::optional<double> memory;
  bool terminating = false;

  bool operator==(const Cluster&) const = default;
};

struct ClusterSet {
  static constexpr Kind kKind{"ManagedClusterSet", "v1beta2", "managedclustersets", false};
  static ClusterSet Read(const Reader& object);

  std::string name;
  std::optional<Selector> members;   // Over the labels of clusters. Without one, the set is empty.
  std::optional<std::string> fault;  // Why its selector is invalid.

  bool operator==(const ClusterSet&) const = default;
};

// Makes the set of the same name available to the placements of a namespace.
struct Binding {
  static constexpr Kind kKind{"ManagedClusterSetBinding", "v1beta2", "managedclustersetbindings",
                              true};
  static Binding Read(const Reader& object);

  std::string name;
  std::string ns;

  bool operator==(const Binding&) const = default;
};

struct Decision {
  static constexpr Kind kKind{"PlacementDecision", "v1beta1", "placementdecisions", true};
  static Decision Read(const Reader& object);

  std::string ns;
  std::optional<std::string> placement;
  std::vector<std::string> clusters;

  bool operator==(const Decision&) const = default;
};

struct AddOnScore {
  static constexpr Kind kKind{"AddOnPlacementScore", "v1alpha1", "addonplacementscores", true};
  static AddOnScore Read(const Reader& object);

  std::string name;
  std::string ns;  // The name of the cluster that it scores.
  std::map<std::string, int64_t> scores;
  std::optional<WallTime> valid_until;

  bool operator==(const AddOnScore&) const = default;
};

// One moment of a hub. No object is in it twice, and their order does not matter.
struct Hub {
  template <typename T>
  using List = std::vector<std::shared_ptr<const T>>;

  // Reads `object` into the list for `kind`. Other kinds are ignored.
  void Add(std::string_view kind, const Reader& object);

  List<Cluster> clusters;
  List<ClusterSet> sets;
  List<Binding> bindings;
  List<Decision> decisions;
  List<AddOnScore> scores;
};

}  // namespace hotconf::placement
