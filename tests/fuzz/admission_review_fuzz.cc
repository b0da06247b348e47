// Whatever is taken for a review gets an answer that is JSON, and a patch that applies to its pod.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

#include "agent/roles/admission/restriction.h"
#include "agent/roles/admission/review_parser.h"
#include "agent/roles/admission/ruling.h"
#include "base/core/json.h"

namespace hotconf::admission {
namespace {

void Require(bool condition) {
  if (!condition) std::abort();
}

void ReviewPod(const Review& review, const Pod& pod, const std::string& object) {
  ClusterLists cluster;
  cluster.defaults = {{.key = "a", .op = "Exists"}};
  // The object's annotations stand in for its namespace's.
  kube::JsonParser parser;
  const Result<kube::JsonView> view = parser.Parse(object);
  const NamespaceLists lists = view.ok() ? DecodeNamespace(*view) : NamespaceLists{};

  for (const Webhook webhook : {Webhook::kMutate, Webhook::kValidate}) {
    const Answer answer = Restrict({webhook, review, pod}, cluster, lists, 100);
    const Json reply = Json::parse(ReplyTo(review, answer));
    Require(JsonText(reply, {"response", "uid"}) == review.uid);
    if (answer.patch.empty()) continue;
    Require(webhook == Webhook::kMutate && !answer.denial);
    Json sent = Json::object();
    if (pod.has_spec) sent["spec"] = Json::object();
    for (size_t i = 0; i < pod.tolerations.size(); ++i) sent["spec"]["tolerations"].push_back(i);
    Require(!sent.patch(Json::parse(answer.patch))["spec"]["tolerations"].empty());
  }
}

void ReviewBody(const http::Body& body) {
  ReviewParser parser;
  const Result<Review> review = parser.Parse(body);
  if (!review.ok()) return;
  const Result<std::optional<Pod>> read = parser.ReadPod();
  if (const std::optional<Pod> pod = read.ok() ? *read : std::nullopt) {
    ReviewPod(*review, *pod, parser.ObjectJson());
  }
  const bool deleted = review->operation == Operation::kDelete;
  const Result<Proposal> proposal = guard::ReadProposal(
      deleted ? parser.OldObjectJson() : parser.ObjectJson(), {kConfigMapKind}, deleted);
  Require(!proposal.ok() || proposal->object != nullptr);
}

}  // namespace
}  // namespace hotconf::admission

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotconf::http::Body body;
  if (body.Append({reinterpret_cast<const char*>(data), size}))
    hotconf::admission::ReviewBody(body);
  return 0;
}
