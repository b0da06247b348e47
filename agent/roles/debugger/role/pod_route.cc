#include <fmt/core.h>

#include "agent/roles/debugger/role/pod_explanation.h"
#include "agent/roles/debugger/role/replies.h"
#include "agent/roles/debugger/role/route.h"
#include "agent/roles/scheduling/live_cluster.h"
#include "base/core/json.h"
#include "base/core/lifetime.h"
#include "base/kube/syntax.h"

namespace hotconf::debugger {
namespace {

// All that the worker needs, taken at one moment.
struct PodCase {
  http::Response Explain(const std::optional<std::string>& proposal) const {
    const WallTime now = WallNow();
    const PodExplanation in_force =
        ExplainPod(pod, scheduling::Policies::Of(*snapshot), *cluster, now);
    if (!proposal) return Send(ToReply(in_force));

    Findings findings;
    const scheduling::Policies policies = scheduling::CompilePolicies(*proposal, limits, findings);
    if (!findings.errors.empty()) return RefuseProposal(findings.errors);
    if (MostBytesPerNode(pod, policies) * in_force.nodes.size() > byte_limit) {
      return TooCostlyReply(byte_limit);
    }
    PodExplanation proposed = ExplainPod(pod, policies, *cluster, now);
    for (const Error& warning : findings.warnings) proposed.warnings.push_back(warning);
    Json reply = ToReply(proposed);
    reply["changes"] = ToJson(Changes(in_force, proposed));
    return Send(std::move(reply));
  }

  http::Response Send(Json reply) const {
    reply["generation"] = snapshot->generation;
    return http::JsonResponse(200, DumpJson(reply));
  }

  static http::Response RefuseProposal(Errors errors) {
    for (Error& error : errors) error = error.In(scheduling::kPoliciesKey);
    Json body = ErrorBody("the proposed policies are invalid: " + errors.front().ToString());
    body["errors"] = hotconf::ToJson(errors);
    return http::JsonResponse(400, DumpJson(body));
  }

  scheduling::Pod pod;
  SnapshotPtr snapshot;
  scheduling::ClusterViewPtr cluster;
  Limits limits;
  size_t byte_limit;
};

Result<scheduling::Pod> PodFromAnswer(const Result<kube::ApiResponse>& answer) {
  if (const auto failure = kube::FailureOf(answer)) return *failure;
  const Result<Json> json = ParseJson(answer->body);
  if (!json.ok()) return json.error();
  Errors errors;
  scheduling::Pod pod = scheduling::Pod::Read(Reader(NodeFromJson(*json), errors));
  if (!errors.empty()) return errors.front();
  return pod;
}

std::string PathOfPod(std::string_view ns, std::string_view name) {
  return fmt::format("/api/v1/namespaces/{}/pods/{}", ns, name);
}

class PodRoute : public Route {
 public:
  explicit PodRoute(const RouteContext& context)
      : context_(context), cluster_(scheduling::LiveCluster::Of(context.host)) {}

  void Answer(const JobPtr& job) override {
    if (job->inquiry.pod) return Explain(job, *job->inquiry.pod);
    Fetch(job);
  }

  void OnSnapshot(const SnapshotPtr& snapshot) override { cluster_->OnSnapshot(snapshot); }
  RoleHealth health() const override { return cluster_->health(); }

  std::string unavailable() const override {
    const bool off = cluster_->view()->node_sync == scheduling::ClusterView::Sync::kOff;
    return off ? "pods cannot be explained while the extender's Node cache is turned off" : "";
  }

  std::vector<std::string> waiting_for() const override {
    std::vector<std::string> awaited = health().waiting_for;
    if (context_.host.store.Current()->generation == 0) awaited.emplace_back("a configuration");
    return awaited;
  }

 private:
  // One request for one pod costs far less than a cache of them all.
  void Fetch(const JobPtr& job) {
    const Inquiry& inquiry = job->inquiry;
    // A name such as ".." would lead the request to another object.
    if (!CheckDnsLabel(inquiry.ns).ok() || !CheckDnsSubdomain(inquiry.name).ok()) {
      OnFetched(job, Error{.code = ErrorCode::kNotFound});
      return;
    }
    context_.host.kube
        ->Send({.path = PathOfPod(inquiry.ns, inquiry.name),
                .timeout = context_.options.api_timeout,
                .accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"},
               lifetime_.Guard([this, job](const Result<kube::ApiResponse>& answer) {
                 OnFetched(job, PodFromAnswer(answer));
               }))
        .Detach();
  }

  void OnFetched(const JobPtr& job, const Result<scheduling::Pod>& pod) {
    if (pod.ok()) {
      Explain(job, *pod);
    } else if (pod.error().code == ErrorCode::kNotFound) {
      job->exchange->Reply(ErrorReply(404, fmt::format("pod '{}' not found", job->inquiry.name)));
    } else {
      job->exchange->Reply(ErrorReply(500, "failed to get the pod: " + pod.error().message));
    }
  }

  void Explain(const JobPtr& job, const scheduling::Pod& pod) {
    const PodCase inputs{pod, context_.host.store.Current(), cluster_->view(),
                         context_.options.document_limits, context_.options.explanation_bytes};
    context_.ReplyFromWorker(
        job, [job, inputs] { return inputs.Explain(job->inquiry.proposed_policies); });
  }

  RouteContext context_;
  std::shared_ptr<scheduling::LiveCluster> cluster_;
  Lifetime lifetime_;
};

}  // namespace

void AddPodRouteRights(bool alone, kube::Rights& rights) {
  rights.Add({"get"}, PathOfPod(kube::kAnyName, kube::kAnyName));
  if (alone) scheduling::LiveCluster::AddRights({}, rights);
}

std::unique_ptr<Route> MakePodRoute(const RouteContext& context) {
  return std::make_unique<PodRoute>(context);
}

}  // namespace hotconf::debugger
