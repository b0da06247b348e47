#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "agent/host/admin/reports.h"
#include "agent/host/runtime/agent.h"
#include "base/core/json_fwd.h"
#include "base/http_server/exchange.h"
#include "base/loop/worker.h"

namespace hotconf::admin {

struct Route {
  std::string method;
  std::string path;
  std::function<void(const http::ExchangePtr&)> handle;
};

// The /v1 routes and the status page. Control loop only; what may be large is rendered on a worker.
class Api {
 public:
  Api(Loop& loop, Agent& agent);

  // Call once.
  std::vector<Route> Routes(Audience audience);

 private:
  // A request that is answered once `due` says so.
  struct LongPoll {
    std::function<bool()> due;
    std::function<void()> answer;
  };

  void GetConfig(const http::ExchangePtr& exchange);
  void GetTree(const http::ExchangePtr& exchange);
  void GetStatus(const http::ExchangePtr& exchange);
  void GetHistory(const http::ExchangePtr& exchange);
  void GetExplanation(const http::ExchangePtr& exchange);
  void GetDiff(const http::ExchangePtr& exchange);
  void PostRollback(const http::ExchangePtr& exchange);
  void PostRelease(const http::ExchangePtr& exchange);

  // Answers at once, unless `?after=` is what `current()` gives: then when it no longer is.
  void AnswerAfter(const http::ExchangePtr& exchange, std::function<uint64_t()> current,
                   std::function<void()> answer);
  void OnChange();
  void Render(const http::ExchangePtr& exchange, std::function<Result<Json>()> report);
  Engine::Done ReplyWithOutcome(const http::ExchangePtr& exchange) const;
  SnapshotPtr snapshot() const { return agent_.engine().store().Current(); }

  Agent& agent_;
  Audience audience_ = Audience::kAnyone;
  uint64_t revision_;  // Of the status.
  std::map<const http::Exchange*, LongPoll> polls_;
  Worker renderer_;
};

http::Response ErrorResponse(int status, std::string_view message);

}  // namespace hotconf::admin
