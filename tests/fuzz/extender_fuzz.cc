// Gives the input to each verb's parser. Whatever is accepted must be JSON, and so must its reply.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "agent/roles/extender/reply.h"
#include "agent/roles/extender/request.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::extender {
namespace {

constexpr std::string_view kFuzzPolicy = R"(
apiVersion: hotconf/v1
kind: NodePolicy
metadata: {name: p}
spec:
  podSelector: {matchLabels: {tier: batch}}
  require: {matchLabels: {pool: spot}}
  prefer: [{weight: 1, nodeSelector: {matchLabels: {zone: a}}}]
)";

// Returns the text of the reply.
std::string CheckIsJson(const http::Body& request, const http::Response& reply) {
  std::string whole = reply.body;
  for (const std::string_view slice : reply.slices) whole += slice;
  if (!Json::accept(WithoutBom(request.text())) || !Json::accept(whole)) std::abort();
  return whole;
}

void FuzzVerbs(std::string_view text) {
  static const scheduling::Policies kPolicies = [] {
    Findings findings;
    return scheduling::CompilePolicies(kFuzzPolicy, {}, findings);
  }();
  static RequestParser parser({.nodes = 20, .depth = 30});  // Reused, as a server's thread does.
  const scheduling::ClusterView cluster;
  http::Body body;
  if (!body.Append(text)) return;

  const auto answers = [&cluster](const http::Body& nodes) -> std::string {
    const auto request = parser.ParseNodes(nodes, *cluster.nodes);
    if (!request.ok()) return "";
    const scheduling::Evaluation evaluation(request->pod, kPolicies, cluster, WallNow());
    return CheckIsJson(nodes, FilterReply(*request, Verdicts::Of(evaluation, request->nodes))) +
           CheckIsJson(nodes, PrioritizeReply(*request, evaluation.Prioritize(request->nodes)));
  };
  http::Body spaced;  // No longer the scheduler's layout, so its Nodes are found the slow way.
  if (spaced.Append(text) && spaced.Append(" ") && answers(body) != answers(spaced)) std::abort();
  if (const auto request = parser.ParsePreempt(body, *cluster.nodes); request.ok()) {
    const scheduling::Evaluation evaluation(request->pod, kPolicies, cluster, WallNow());
    CheckIsJson(body, PreemptReply(*request, Verdicts::Of(evaluation, request->nodes)));
  }
  const Result<BindRequest> bind = parser.ParseBind(body);
  if (!bind.ok() && !Json::accept(ErrorReply(400, bind.error().message).body)) std::abort();
}

}  // namespace
}  // namespace hotconf::extender

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotconf::extender::FuzzVerbs({reinterpret_cast<const char*>(data), size});
  return 0;
}
