#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <list>
#include <optional>

#include "agent/role/role.h"
#include "agent/roles/admission/decisions.h"
#include "agent/roles/admission/namespace_lists.h"
#include "agent/roles/admission/restriction.h"
#include "base/core/lifetime.h"
#include "base/core/time.h"
#include "base/http_client/call.h"
#include "base/http_server/exchange.h"
#include "base/kube/cache.h"
#include "base/kube/rights.h"
#include "base/loop/timer.h"
#include "config/store.h"

namespace hotconf::admission {

// Each is a key under `admission.limits`.
struct WebhookLimits {
  size_t tolerations = 1000;                          // tolerations: of one pod, with the defaults.
  Duration ready_timeout = std::chrono::seconds(10);  // readyTimeout: then the pod is refused.
  Duration lookup_timeout = std::chrono::seconds(5);  // lookupTimeout: of an uncached namespace.
};

// Answers pod reviews, each from one snapshot and one version of its namespace. Control loop only,
// but for Handle().
class TolerationWebhook {
 public:
  static void AddRights(kube::Rights& rights);

  // Without `host.kube`, every namespace counts as having no annotations.
  TolerationWebhook(const Host& host, Decisions& decisions, const WebhookLimits& limits);
  TolerationWebhook(const TolerationWebhook&) = delete;
  TolerationWebhook& operator=(const TolerationWebhook&) = delete;

  // Any thread. Answers at once, unless it must wait for start-up or look the namespace up.
  void Handle(const http::ExchangePtr& exchange, PodReview request, const Snapshot& snapshot);

  void SetLimits(const WebhookLimits& limits);
  // To be called when a snapshot has come into force.
  void ResumeWaiting();
  RoleHealth health() const;
  void Describe(Json& status) const;

 private:
  struct Deferred {
    Deferred(Loop& loop, http::ExchangePtr asked, PodReview review);

    http::ExchangePtr exchange;
    PodReview request;
    Timer patience;  // Runs while it waits for start-up.
    net::Call lookup;
  };
  using DeferredAt = std::list<Deferred>::iterator;

  // Any thread. None if it cannot be told from what is in memory.
  std::optional<Answer> AnswerFromCache(const PodReview& request, const Snapshot& snapshot) const;
  Answer AnswerFromLookup(const PodReview& request, const Result<kube::ApiResponse>& found) const;
  bool ready() const;
  void Defer(http::ExchangePtr exchange, PodReview request);
  void Resume(DeferredAt deferred);
  void Finish(DeferredAt deferred, const Answer& answer);

  Loop& loop_;
  const SnapshotStore& store_;
  kube::Client* const kube_;
  Decisions& decisions_;
  const std::function<void()> changed_;
  WebhookLimits limits_;
  std::atomic<size_t> most_tolerations_;
  std::list<Deferred> deferred_;
  std::optional<kube::Cache<NamespaceLists>> namespaces_;
  Lifetime lifetime_;
};

}  // namespace hotconf::admission
