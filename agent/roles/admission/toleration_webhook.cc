#include "agent/roles/admission/toleration_webhook.h"

#include <string>
#include <utility>

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/kube/syntax.h"

namespace hotconf::admission {
namespace {

constexpr std::string_view kNamespacesPath = "/api/v1/namespaces";

Answer DenyUnknownNamespace(const Review& review) {
  return {.denial = Denial{404, "NotFound", "namespaces " + Quote(review.ns) + " not found"}};
}

Answer DenyFailedLookup(const Error& cause) {
  return {.denial = Denial{500, "InternalError", "Internal error occurred: " + cause.message}};
}

Answer DenyNotReady(const Review& review) {
  return {.denial = Denial{.message = "pods " + Quote(review.name) +
                                      " is forbidden: not yet ready to handle request"}};
}

}  // namespace

void TolerationWebhook::AddRights(kube::Rights& rights) {
  rights.Add({"get", "list", "watch"}, kNamespacesPath);
}

TolerationWebhook::Deferred::Deferred(Loop& loop, http::ExchangePtr asked, PodReview review)
    : exchange(std::move(asked)), request(std::move(review)), patience(loop) {}

TolerationWebhook::TolerationWebhook(const Host& host, Decisions& decisions,
                                     const WebhookLimits& limits)
    : loop_(host.loop),
      store_(host.store),
      kube_(host.kube),
      decisions_(decisions),
      changed_(host.changed),
      limits_(limits),
      most_tolerations_(limits.tolerations) {
  if (kube_ == nullptr) return;
  namespaces_.emplace(*kube_,
                      kube::Resource{.path = std::string(kNamespacesPath), .metadata_only = true},
                      DecodeNamespace, [this] {
                        ResumeWaiting();
                        changed_();
                      });
}

void TolerationWebhook::Handle(const http::ExchangePtr& exchange, PodReview request,
                               const Snapshot& snapshot) {
  if (const std::optional<Answer> answer = AnswerFromCache(request, snapshot)) {
    return decisions_.Send(*exchange, request.webhook, request.review, *answer);
  }
  loop_.Post(lifetime_.Guard([this, exchange, later = std::move(request)]() mutable {
    Defer(exchange, std::move(later));
  }));
}

void TolerationWebhook::SetLimits(const WebhookLimits& limits) {
  limits_ = limits;
  most_tolerations_ = limits.tolerations;
}

void TolerationWebhook::ResumeWaiting() {
  if (!ready()) return;
  for (auto next = deferred_.begin(); next != deferred_.end();) {
    const auto deferred = next++;
    if (deferred->patience.active()) Resume(deferred);
  }
}

RoleHealth TolerationWebhook::health() const {
  RoleHealth health;
  if (!namespaces_) return health;
  const kube::SyncState& state = namespaces_->state();
  if (!state.synced) health.waiting_for.emplace_back("the Namespace cache");
  if (state.fault) health.problems.push_back(state.fault->In("the Namespace cache"));
  return health;
}

void TolerationWebhook::Describe(Json& status) const {
  status["waitingPods"] = deferred_.size();
  if (namespaces_) status["namespaces"] = namespaces_->view()->size();
}

std::optional<Answer> TolerationWebhook::AnswerFromCache(const PodReview& request,
                                                         const Snapshot& snapshot) const {
  const auto* const cluster = snapshot.Get<ClusterLists>();
  if (cluster == nullptr) return std::nullopt;
  if (!namespaces_) return Restrict(request, *cluster, {}, most_tolerations_);
  const auto view = namespaces_->view();
  if (!view->synced()) return std::nullopt;
  if (!request.needs_namespace()) return Answer{};
  const NamespaceLists* const lists = view->Find(request.review.ns);
  if (lists == nullptr) return std::nullopt;
  return Restrict(request, *cluster, *lists, most_tolerations_);
}

Answer TolerationWebhook::AnswerFromLookup(const PodReview& request,
                                           const Result<kube::ApiResponse>& found) const {
  if (!found.ok()) return DenyFailedLookup(found.error());
  if (found->status == 404) return DenyUnknownNamespace(request.review);
  if (!found->ok()) return DenyFailedLookup(kube::RefusalError(*found));
  kube::JsonParser parser;
  const Result<kube::JsonView> object = parser.Parse(found->body);
  if (!object.ok()) return DenyFailedLookup(object.error());
  const SnapshotPtr snapshot = store_.Current();
  const auto* const cluster = snapshot->Get<ClusterLists>();
  if (cluster == nullptr) return DenyNotReady(request.review);
  return Restrict(request, *cluster, DecodeNamespace(*object), most_tolerations_);
}

bool TolerationWebhook::ready() const {
  return store_.Current()->Get<ClusterLists>() != nullptr &&
         (!namespaces_ || namespaces_->view()->synced());
}

void TolerationWebhook::Defer(http::ExchangePtr exchange, PodReview request) {
  const auto deferred =
      deferred_.emplace(deferred_.end(), loop_, std::move(exchange), std::move(request));
  if (ready()) return Resume(deferred);
  deferred->patience.Start(limits_.ready_timeout, [this, deferred] {
    Finish(deferred, DenyNotReady(deferred->request.review));
  });
}

void TolerationWebhook::Resume(DeferredAt deferred) {
  deferred->patience.Stop();
  const PodReview& request = deferred->request;
  if (const std::optional<Answer> answer = AnswerFromCache(request, *store_.Current())) {
    return Finish(deferred, *answer);
  }
  // What is no name must not become part of a path.
  if (!CheckDnsLabel(request.review.ns).ok()) {
    return Finish(deferred, DenyUnknownNamespace(request.review));
  }
  deferred->lookup = kube_->Send({.path = std::string(kNamespacesPath) + "/" + request.review.ns,
                                  .timeout = limits_.lookup_timeout},
                                 [this, deferred](const Result<kube::ApiResponse>& found) {
                                   Finish(deferred, AnswerFromLookup(deferred->request, found));
                                 });
}

void TolerationWebhook::Finish(DeferredAt deferred, const Answer& answer) {
  decisions_.Send(*deferred->exchange, deferred->request.webhook, deferred->request.review, answer);
  deferred_.erase(deferred);
}

}  // namespace hotconf::admission
