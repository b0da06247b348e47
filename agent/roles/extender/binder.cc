#include "agent/roles/extender/binder.h"

#include <fmt/format.h>

#include <utility>

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/kube/json_view.h"

namespace hotconf::extender {
namespace {

bool IsBoundAsAsked(std::string_view pod_json, const BindRequest& request) {
  kube::JsonParser parser;
  const Result<kube::JsonView> pod = parser.Parse(pod_json);
  return pod.ok() && (*pod)["spec"]["nodeName"].Text() == request.node &&
         (request.uid.empty() || (*pod)["metadata"]["uid"].Text() == request.uid);
}

}  // namespace

std::string PodPath(std::string_view ns, std::string_view name) {
  return fmt::format("/api/v1/namespaces/{}/pods/{}", UrlEncode(ns), UrlEncode(name));
}

void Binder::AddRights(kube::Rights& rights) {
  const std::string pod = PodPath(kube::kAnyName, kube::kAnyName);
  rights.Add({"create"}, pod + "/binding");
  rights.Add({"get"}, pod);
}

void Binder::Configure(bool enabled, Duration timeout) {
  enabled_ = enabled;
  timeout_ = timeout;
}

void Binder::Bind(BindRequest request, Done done) {
  const Attempt attempt{std::move(request), std::move(done)};
  if (client_ == nullptr) {
    return Finish(attempt, Error{"it has no API server; add `kubernetes` to the agent file, or "
                                 "remove bindVerb from the scheduler's configuration"});
  }
  if (!enabled_) {
    return Finish(attempt, Error{"binding is off; set `extender.bind: true` in the agent file, or "
                                 "remove bindVerb from the scheduler's configuration"});
  }
  const BindRequest& wanted = attempt.request;
  const Json binding = {{"apiVersion", "v1"},
                        {"kind", "Binding"},
                        {"metadata", {{"name", wanted.name}, {"uid", wanted.uid}}},
                        {"target", {{"kind", "Node"}, {"name", wanted.node}}}};
  client_
      ->Send({.method = "POST",
              .path = PodPath(wanted.ns, wanted.name) + "/binding",
              .body = DumpJson(binding),
              .timeout = timeout_},
             lifetime_.Guard([this, attempt](const Result<kube::ApiResponse>& answer) {
               OnAnswer(attempt, answer);
             }))
      .Detach();
}

void Binder::OnAnswer(const Attempt& attempt, const Result<kube::ApiResponse>& answer) {
  const std::optional<Error> failure = kube::FailureOf(answer);
  if (!failure) return Finish(attempt, {});
  // Repeating a binding is a conflict, and a server error can follow a write that took effect.
  const bool may_be_bound = !answer.ok() || answer->status == 409 || answer->status >= 500;
  may_be_bound ? LookAtPod(attempt, *failure) : Finish(attempt, *failure);
}

void Binder::LookAtPod(const Attempt& attempt, const Error& doubt) {
  const auto decide = [this, attempt, doubt](const Result<kube::ApiResponse>& pod) {
    const bool bound = pod.ok() && pod->ok() && IsBoundAsAsked(pod->body, attempt.request);
    Finish(attempt, bound ? Result<void>() : doubt);
  };
  client_
      ->Send({.path = PodPath(attempt.request.ns, attempt.request.name), .timeout = timeout_},
             lifetime_.Guard(decide))
      .Detach();
}

void Binder::Finish(const Attempt& attempt, const Result<void>& outcome) {
  const std::string pod = attempt.request.ns + "/" + attempt.request.name;
  if (outcome.ok()) {
    ++bound_;
    logger_.Debug("pod bound", {{"pod", pod}, {"node", attempt.request.node}});
    return attempt.done(outcome);
  }
  ++failed_;
  const std::string& cause = outcome.error().message;
  logger_.Warn("cannot bind pod", {{"pod", pod}, {"node", attempt.request.node}, {"error", cause}});
  attempt.done(
      Error{fmt::format("hotconf cannot bind {} to {}: {}", pod, attempt.request.node, cause)});
}

Json Binder::Describe() const { return {{"bound", bound_}, {"failed", failed_}}; }

void Binder::Measure(Metrics& metrics) const {
  for (const auto& [result, count] : {std::pair("bound", bound_), std::pair("failed", failed_)}) {
    metrics.Counter("hotconf_extender_binds_total", "Bind requests, by how they ended.",
                    static_cast<double>(count), {{"result", result}});
  }
}

}  // namespace hotconf::extender
