// The body of a POST to each of the debugger's routes, which is read before its sender is known.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "agent/roles/debugger/placement/evaluate.h"
#include "agent/roles/debugger/role/inquiry.h"
#include "base/core/json.h"

namespace hotconf::debugger {
namespace {

placement::Hub SmallHub() {
  const Node objects = *ParseDocument(R"(
    - {kind: ManagedClusterSetBinding, metadata: {name: all, namespace: shop}}
    - kind: ManagedClusterSet
      metadata: {name: all}
      spec: {clusterSelector: {selectorType: LabelSelector, labelSelector: {}}}
    - kind: ManagedCluster
      metadata: {name: oslo, labels: {env: prod}}
      spec: {taints: [{key: gpu, effect: NoSelect, timeAdded: "0001-01-01T00:00:00Z"}]}
    - kind: ManagedCluster
      metadata: {name: rome, labels: {env: prod}}
      status: {allocatable: {cpu: 4}, capacity: {cpu: 4}}
  )");
  Errors errors;
  placement::Hub hub;
  for (const Reader& item : Reader(objects, errors).Items()) hub.Add(item["kind"].Text(), item);
  return hub;
}

void Post(std::string_view route, std::string_view body) {
  static const placement::Hub kHub = SmallHub();
  http::Request request{.method = "POST", .path = std::string(route)};
  if (!request.body.Append(body)) return;
  const Result<Inquiry> inquiry = ReadInquiry(request);
  if (!inquiry.ok()) return;
  // An empty namespace would make the access review one for the whole cluster.
  if (inquiry->ns.empty() || inquiry->right().verb != "create") std::abort();
  if (!inquiry->placement) return;
  const auto explanation = placement::Evaluate(*inquiry->placement, kHub, WallTime());
  if (!Json::accept(ToReply(*inquiry->placement, *explanation))) std::abort();
}

}  // namespace
}  // namespace hotconf::debugger

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string body(data, data + size);
  hotconf::debugger::Post(hotconf::debugger::kPlacementsRoute, body);
  hotconf::debugger::Post(hotconf::debugger::kPodsRoute, body);
  return 0;
}
