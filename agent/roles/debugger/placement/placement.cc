#include "agent/roles/debugger/placement/placement.h"

#include <limits>

#include "base/core/json.h"

namespace hotconf::placement {
namespace {

constexpr int64_t kMaxWeight = 10;

Predicate ReadPredicate(const Reader& selector) {
  return {.labels = ReadSelector(selector["labelSelector"]),
          .claims = ReadSelector(selector["claimSelector"]),
          .has_cel = !selector["celSelector"]["celExpressions"].Items().empty()};
}

Toleration ReadToleration(const Reader& item) {
  Toleration toleration{.key = item["key"].Text(),
                        .op = item["operator"].Text(),
                        .value = item["value"].Text(),
                        .effect = item["effect"].Text()};
  if (const Reader seconds = item["tolerationSeconds"]; seconds.present()) {
    toleration.seconds = seconds.Int();
  }
  return toleration;
}

PrioritizerConfig ReadPrioritizer(const Reader& item) {
  const Reader coordinate = item["scoreCoordinate"];
  PrioritizerConfig config{.has_coordinate = coordinate.present(),
                           .weight = item["weight"].Int(1, -kMaxWeight, kMaxWeight)};
  if (coordinate["type"].Text("BuiltIn") == "BuiltIn") {
    config.built_in = coordinate["builtIn"].Text();
  } else if (const Reader add_on = coordinate["addOn"]; add_on.present()) {
    config.add_on = {add_on["resourceName"].Text(), add_on["scoreName"].Text()};
  }
  return config;
}

std::string Echo(const Reader& object) {
  Json echo = {{"metadata", Json::object()}};
  for (const char* key : {"apiVersion", "kind", "spec"}) {
    if (object[key].present()) echo[key] = ToJson(object[key].node());
  }
  const Reader metadata = object["metadata"];
  for (const char* key : {"name", "namespace"}) {
    if (metadata[key].present()) echo["metadata"][key] = metadata[key].Text();
  }
  for (const char* key : {"labels", "annotations"}) {
    if (const Labels map = metadata[key].TextMap(); !map.empty()) echo["metadata"][key] = map;
  }
  return DumpJson(echo);
}

}  // namespace

Placement Placement::Read(const Reader& object) {
  const Reader spec = object["spec"];
  const Reader policy = spec["prioritizerPolicy"];
  Placement placement{.name = object["metadata"]["name"].Text(),
                      .ns = object["metadata"]["namespace"].Text(),
                      .cluster_sets = spec["clusterSets"].Texts(),
                      .mode = policy["mode"].Text(),
                      .echo = Echo(object),
                      .spec_bytes = ToJsonText(spec.node()).size(),
                      .unknown_keys = CheckShape(object.node()).warnings};
  if (const Reader number = spec["numberOfClusters"]; number.present()) {
    placement.number_of_clusters = number.Int(0, 0, std::numeric_limits<int32_t>::max());
  }
  for (const Reader& item : spec["predicates"].Items()) {
    placement.predicates.push_back(ReadPredicate(item["requiredClusterSelector"]));
  }
  for (const Reader& item : spec["tolerations"].Items()) {
    placement.tolerations.push_back(ReadToleration(item));
  }
  for (const Reader& item : policy["configurations"].Items()) {
    placement.prioritizers.push_back(ReadPrioritizer(item));
  }
  return placement;
}

}  // namespace hotconf::placement
