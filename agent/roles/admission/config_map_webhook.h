#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/admission/decisions.h"
#include "agent/roles/admission/guard_spec.h"
#include "agent/roles/admission/guarded_agent.h"
#include "agent/roles/admission/review.h"
#include "base/core/lifetime.h"
#include "base/http_server/exchange.h"

namespace hotconf::admission {

// Judges an edit of a ConfigMap before it is stored, as this agent and each guarded one would judge
// it afterwards. It changes nothing. Control loop only, but for Handle().
class ConfigMapWebhook {
 public:
  ConfigMapWebhook(Host host, Decisions& decisions)
      : host_(std::move(host)), decisions_(decisions) {}

  // A guard whose spec is unchanged keeps its watches.
  void SetGuards(const std::vector<guard::GuardSpec>& specs);
  // Any thread. Answers later, unless a guard that it waits for is removed first.
  void Handle(const http::ExchangePtr& exchange, Review review, Proposal proposal);
  RoleHealth health() const;

 private:
  struct Guarded {
    guard::GuardSpec spec;
    std::unique_ptr<guard::GuardedAgent> agent;
  };
  struct Hearing;

  void Judge(const std::shared_ptr<Hearing>& hearing);

  const Host host_;
  Decisions& decisions_;
  std::vector<Guarded> guarded_;
  Lifetime lifetime_;
};

}  // namespace hotconf::admission
