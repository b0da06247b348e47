#include "agent/roles/extender/handler.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include "agent/roles/extender/reply.h"

namespace hotconf::extender {
namespace {

using scheduling::ClusterView;
using scheduling::Evaluation;

constexpr std::string_view kFilterRoute = "/scheduler/filter";
constexpr std::string_view kPrioritizeRoute = "/scheduler/prioritize";
constexpr std::string_view kPreemptRoute = "/scheduler/preempt";
constexpr std::string_view kBindRoute = "/scheduler/bind";
constexpr std::array kRoutes = {kFilterRoute, kPrioritizeRoute, kPreemptRoute, kBindRoute};

// The order and the empty bodies are those of Telemetry Aware Scheduling.
std::optional<http::Response> Screen(const http::Request& head, size_t body_limit) {
  if (head.MediaType() != "application/json") return http::Response{.status = 404};
  if (head.content_length.value_or(0) > body_limit) return http::Response{.status = 413};
  if (head.method != "POST") return http::Response{.status = 405, .headers = {{"Allow", "POST"}}};
  if (std::ranges::find(kRoutes, head.path) == kRoutes.end()) return http::JsonResponse(404, "");
  return std::nullopt;
}

http::Response BadRequest(const Error& error) {
  return ErrorReply(error.code == ErrorCode::kLimit ? 413 : 400, error.message);
}

// A refusal would park the pod for minutes, whereas the scheduler soon tries again after a 503.
std::optional<http::Response> TooEarly(const Snapshot& snapshot, const ClusterView& cluster,
                                       const Evaluation& evaluation, bool by_name) {
  if (snapshot.generation == 0) return ErrorReply(503, "no configuration is in force yet");
  if (by_name && evaluation.needs_labels() && cluster.node_sync == ClusterView::Sync::kWaiting) {
    return ErrorReply(503, "the Nodes have not been listed yet");
  }
  if (evaluation.waits_for_resources()) {
    return ErrorReply(503, "the TASPolicy resources have not been listed yet");
  }
  return std::nullopt;
}

// The state of one of the server's threads.
class VerbHandler {
 public:
  explicit VerbHandler(Backend backend)
      : backend_(std::move(backend)), snapshots_(backend_.store) {}

  void Handle(const http::ExchangePtr& exchange) {
    const http::Request& request = exchange->request();
    if (request.path == kBindRoute) return Bind(exchange);
    const Snapshot& snapshot = *snapshots_.Current();
    const scheduling::ClusterViewPtr cluster = backend_.cluster.view();
    exchange->Reply(request.path == kPreemptRoute
                        ? Preempt(request, snapshot, *cluster)
                        : FilterOrPrioritize(request, snapshot, *cluster));
  }

 private:
  RequestParser& Parser() {
    const RequestLimits limits = backend_.limits();
    if (!parser_ || parser_->limits() != limits) return parser_.emplace(limits);
    return *parser_;
  }

  http::Response FilterOrPrioritize(const http::Request& message, const Snapshot& snapshot,
                                    const ClusterView& cluster) {
    const Result<NodesRequest> request = Parser().ParseNodes(message.body, *cluster.nodes);
    if (!request.ok()) return BadRequest(request.error());
    const Evaluation evaluation(request->pod, scheduling::Policies::Of(snapshot), cluster,
                                WallNow());
    if (auto early = TooEarly(snapshot, cluster, evaluation, request->by_name)) return *early;
    if (message.path == kPrioritizeRoute) {
      return PrioritizeReply(*request, evaluation.Prioritize(request->nodes));
    }
    return FilterReply(*request, Judge(evaluation, request->pod, request->nodes));
  }

  http::Response Preempt(const http::Request& message, const Snapshot& snapshot,
                         const ClusterView& cluster) {
    const Result<PreemptRequest> request = Parser().ParsePreempt(message.body, *cluster.nodes);
    if (!request.ok()) return BadRequest(request.error());
    const Evaluation evaluation(request->pod, scheduling::Policies::Of(snapshot), cluster,
                                WallNow());
    if (auto early = TooEarly(snapshot, cluster, evaluation, /*by_name=*/true)) return *early;
    return PreemptReply(*request, Judge(evaluation, request->pod, request->nodes));
  }

  Verdicts Judge(const Evaluation& evaluation, const scheduling::Pod& pod,
                 std::span<const scheduling::Candidate> nodes) const {
    Verdicts verdicts = Verdicts::Of(evaluation, nodes);
    backend_.tally.Add(pod, verdicts);
    backend_.waker.Note(pod, nodes, verdicts);
    return verdicts;
  }

  void Bind(const http::ExchangePtr& exchange) {
    Result<BindRequest> request = Parser().ParseBind(exchange->request().body);
    if (!request.ok()) return exchange->Reply(BadRequest(request.error()));
    backend_.bind(*std::move(request), exchange);
  }

  Backend backend_;
  SnapshotReader snapshots_;
  std::optional<RequestParser> parser_;
};

}  // namespace

http::Service MakeService(Backend backend) {
  return {.routes = {kRoutes.begin(), kRoutes.end()},
          .make_handler = http::PerThread<VerbHandler>(std::move(backend)),
          .screen = Screen,
          .refuse = ErrorReply};
}

}  // namespace hotconf::extender
