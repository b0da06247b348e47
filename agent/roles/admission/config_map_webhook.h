#pragma once

#include <vector>

#include "agent/role/role.h"
#include "agent/roles/admission/decisions.h"
#include "agent/roles/admission/guard.h"
#include "agent/roles/admission/review.h"
#include "base/core/lifetime.h"
#include "base/http_server/exchange.h"

namespace hotconf::admission {

// Puts edits of ConfigMaps before the guard. Control loop only, but for Handle().
class ConfigMapWebhook {
 public:
  ConfigMapWebhook(const Host& host, Decisions& decisions,
                   const std::vector<guard::GuardSpec>& guards);

  // Any thread. Answers later.
  void Handle(const http::ExchangePtr& exchange, Review review, Proposal proposal);

  guard::Guard& guard() { return guard_; }
  const guard::Guard& guard() const { return guard_; }

 private:
  Loop& loop_;
  Decisions& decisions_;
  guard::Guard guard_;
  Lifetime lifetime_;
};

}  // namespace hotconf::admission
