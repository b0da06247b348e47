#include "agent/roles/debugger/placement/hub.h"

#include <fmt/core.h>

#include <limits>

#include "base/core/text.h"
#include "base/document/quantity.h"

namespace hotconf::placement {
namespace {

std::string GroupLabel(std::string_view name) { return fmt::format("{}/{}", kGroup, name); }

std::string ReadName(const Reader& object) {
  return object.Required("metadata").Required("name").Text();
}

std::string ReadNamespace(const Reader& object) { return object["metadata"]["namespace"].Text(); }

std::optional<WallTime> ReadTime(const Reader& reader) {
  if (!reader.present()) return std::nullopt;
  const std::optional<WallTime> time = ParseTime(reader.Text());
  if (!time) reader.Fail("must be a time such as 2026-03-01T12:00:00Z");
  return time;
}

PackedLabels ReadClaims(const Reader& list) {
  Labels claims;
  for (const Reader& claim : list.Items()) claims[claim["name"].Text()] = claim["value"].Text();
  return PackedLabels(claims);
}

std::optional<double> ReadAllocatable(const Reader& status, std::string_view resource) {
  const Reader amount = status["allocatable"][resource];
  if (!amount.present() || !status["capacity"][resource].present()) return std::nullopt;
  const Result<Quantity> quantity = Quantity::Parse(amount.Text());
  if (quantity.ok()) return quantity->ToDouble();
  amount.Fail(Quote(amount.Text()) + " is " + quantity.error().message);
  return std::nullopt;
}

template <typename T>
void AddIfOfKind(Hub::List<T>& list, std::string_view kind, const Reader& object) {
  if (kind == T::kKind.name) list.push_back(std::make_shared<const T>(T::Read(object)));
}

}  // namespace

Result<Selector> ReadSelector(const Reader& reader) {
  Errors errors;
  Selector selector = Selector::Read(Reader(reader.node(), errors, reader.path()));
  if (!errors.empty()) return errors.front();
  return selector;
}

Cluster Cluster::Read(const Reader& object) {
  const Reader metadata = object["metadata"];
  const Reader status = object["status"];
  Cluster cluster{.name = ReadName(object),
                  .labels = PackedLabels(metadata["labels"].TextMap()),
                  .claims = ReadClaims(status["clusterClaims"]),
                  .cpu = ReadAllocatable(status, "cpu"),
                  .memory = ReadAllocatable(status, "memory"),
                  .terminating = metadata["deletionTimestamp"].present()};
  for (const Reader& taint : object["spec"]["taints"].Items()) {
    cluster.taints.push_back({.key = taint["key"].Text(),
                              .value = taint["value"].Text(),
                              .effect = taint["effect"].Text(),
                              .added = ReadTime(taint["timeAdded"])});
  }
  return cluster;
}

ClusterSet ClusterSet::Read(const Reader& object) {
  ClusterSet set{.name = ReadName(object)};
  const Reader selector = object["spec"]["clusterSelector"];
  const std::string type = selector["selectorType"].Text();
  if (type.empty() || type == "ExclusiveClusterSetLabel") {
    set.members = Selector({Requirement{
        .key = GroupLabel("clusterset"), .op = Requirement::Operator::kIn, .values = {set.name}}});
  } else if (type != "LabelSelector") {
    set.fault = "selectorType is not right: " + type;
  } else if (const Reader labels = selector["labelSelector"]; labels.present()) {
    const Result<Selector> members = ReadSelector(labels);
    if (members.ok()) {
      set.members = *members;
    } else {
      set.fault = members.error().message;
    }
  }
  return set;
}

Binding Binding::Read(const Reader& object) {
  return {.name = ReadName(object), .ns = ReadNamespace(object)};
}

Decision Decision::Read(const Reader& object) {
  Decision decision{.ns = ReadNamespace(object)};
  if (const Reader owner = object["metadata"]["labels"][GroupLabel("placement")]; owner.present()) {
    decision.placement = owner.Text();
  }
  for (const Reader& item : object["status"]["decisions"].Items()) {
    decision.clusters.push_back(item["clusterName"].Text());
  }
  return decision;
}

AddOnScore AddOnScore::Read(const Reader& object) {
  using Range = std::numeric_limits<int32_t>;
  const Reader status = object["status"];
  AddOnScore score{.name = ReadName(object),
                   .ns = ReadNamespace(object),
                   .valid_until = ReadTime(status["validUntil"])};
  for (const Reader& item : status["scores"].Items()) {
    score.scores[item["name"].Text()] = item["value"].Int(0, Range::min(), Range::max());
  }
  return score;
}

void Hub::Add(std::string_view kind, const Reader& object) {
  AddIfOfKind(clusters, kind, object);
  AddIfOfKind(sets, kind, object);
  AddIfOfKind(bindings, kind, object);
  AddIfOfKind(decisions, kind, object);
  AddIfOfKind(scores, kind, object);
}

}  // namespace hotconf::placement
