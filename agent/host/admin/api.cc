#include "agent/host/admin/api.h"

#include <algorithm>

#include "agent/host/admin/reports.h"
#include "agent/host/admin/status_page.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf::admin {
namespace {

Result<std::optional<uint64_t>> NumberParameter(const http::Request& request,
                                                const std::string& name) {
  const std::optional<std::string> text = request.Query(name);
  if (!text) return std::nullopt;
  const Result<int64_t> number = ParseInt64(*text);
  if (!number.ok() || *number < 0) return Error{name + " must be a whole number, 0 or more"};
  return static_cast<uint64_t>(*number);
}

http::Response ResponseFor(const Result<Json>& report) {
  if (report.ok()) return http::JsonResponse(200, DumpJson(*report) + "\n");
  const Error& error = report.error();
  return ErrorResponse(error.code == ErrorCode::kNotFound ? 404 : 400, error.message);
}

constexpr std::string_view kNothingInForce = "no configuration is in force yet";

http::Response TreeResponse(const Snapshot& snapshot, Audience audience) {
  if (snapshot.generation == 0) return ErrorResponse(503, kNothingInForce);
  Errors errors;
  const std::string report = TreeReport(snapshot, audience, errors);
  return errors.empty() ? http::JsonResponse(200, report + "\n")
                        : ErrorResponse(409, ToString(errors));
}

// Whether to write it out takes less time than to hand that to another thread and back.
bool IsBrief(const Snapshot& snapshot) {
  constexpr size_t kBytesForEachValue = 64;
  size_t bytes = 0;
  return std::ranges::all_of(snapshot.values, [&bytes](const ValuePtr& value) {
    bytes += kBytesForEachValue + value->key.size() + value->text().size();
    return bytes <= 8 * kKiB;
  });
}

// From ?generation=N, or from the body {"generation": N}.
Result<uint64_t> RollbackTarget(const http::Request& request) {
  const Result<std::optional<uint64_t>> in_query = NumberParameter(request, "generation");
  if (!in_query.ok()) return in_query.error();
  if (const std::optional<uint64_t>& generation = *in_query) return *generation;
  const Result<Json> body = ParseJson(request.body.text());
  if (body.ok() && JsonAt(*body, {"generation"}).is_number_unsigned()) {
    return body->at("generation").get<uint64_t>();
  }
  return Error{R"(name the generation, as in {"generation": 7})"};
}

std::vector<std::string> OutputsLacking(const Agent& agent, const std::string& key) {
  std::vector<std::string> names;
  agent.roles().ForEach([&](const Role& role) {
    for (std::string& name : role.OutputsLacking(key)) names.push_back(std::move(name));
  });
  return names;
}

}  // namespace

http::Response ErrorResponse(int status, std::string_view message) {
  return http::JsonResponse(status, DumpJson({{"error", message}}) + "\n");
}

// Revisions start from the clock, so that a client's `after` from before a restart does not match.
Api::Api(Loop& loop, Agent& agent)
    : agent_(agent),
      revision_(WallNow().time_since_epoch() / std::chrono::microseconds(1)),
      renderer_(loop) {
  agent.Observe({.on_change = [this] { OnChange(); }});
}

std::vector<Route> Api::Routes(Audience audience) {
  audience_ = audience;
  using Exchange = const http::ExchangePtr&;
  return {
      {"GET", "/", [](Exchange e) { e->Reply(StatusPage()); }},
      {"GET", "/v1/config", [this](Exchange e) { GetConfig(e); }},
      {"GET", "/v1/tree", [this](Exchange e) { GetTree(e); }},
      {"GET", "/v1/status", [this](Exchange e) { GetStatus(e); }},
      {"GET", "/v1/history", [this](Exchange e) { GetHistory(e); }},
      {"GET", "/v1/explain", [this](Exchange e) { GetExplanation(e); }},
      {"GET", "/v1/diff", [this](Exchange e) { GetDiff(e); }},
      {"POST", "/v1/reload", [this](Exchange e) { agent_.Reload(ReplyWithOutcome(e)); }},
      {"POST", "/v1/rollback", [this](Exchange e) { PostRollback(e); }},
      {"POST", "/v1/resume", [this](Exchange e) { agent_.Resume(ReplyWithOutcome(e)); }},
      {"POST", "/v1/release", [this](Exchange e) { PostRelease(e); }},
  };
}

void Api::GetConfig(const http::ExchangePtr& exchange) {
  AnswerAfter(
      exchange, [this] { return snapshot()->generation; },
      [this, exchange] {
        const SnapshotPtr current = snapshot();
        if (current->generation == 0) {
          return exchange->Reply(ErrorResponse(503, kNothingInForce));
        }
        const bool with_origins = exchange->request().Query("from") == "true";
        const auto report = [current, with_origins, audience = audience_,
                             outputs = agent_.roles().outputs()] {
          Json config = ConfigReport(*current, with_origins, audience);
          if (Json list = NotDelivered(outputs, nullptr); !list.empty())
            config["notDelivered"] = std::move(list);
          return config;
        };
        IsBrief(*current) ? exchange->Reply(ResponseFor(report())) : Render(exchange, report);
      });
}

void Api::GetTree(const http::ExchangePtr& exchange) {
  AnswerAfter(
      exchange, [this] { return snapshot()->generation; },
      [this, exchange] {
        renderer_.Submit(
            [current = snapshot(), audience = audience_] {
              return TreeResponse(*current, audience);
            },
            [exchange](http::Response response) { exchange->Reply(std::move(response)); });
      });
}

void Api::GetStatus(const http::ExchangePtr& exchange) {
  AnswerAfter(
      exchange, [this] { return revision_; },
      [this, exchange] {
        Json status = StatusReport(agent_, audience_);
        status["revision"] = revision_;
        exchange->Reply(ResponseFor(status));
      });
}

void Api::GetHistory(const http::ExchangePtr& exchange) {
  Render(exchange, [history = agent_.engine().history(), audience = audience_] {
    return HistoryReport(history, audience);
  });
}

void Api::GetExplanation(const http::ExchangePtr& exchange) {
  const std::optional<std::string> key = exchange->request().Query("key");
  if (!key) return exchange->Reply(ErrorResponse(400, "name the key, as in ?key=log.level"));
  Render(exchange, [current = snapshot(), name = *key, audience = audience_,
                    outputs = agent_.roles().outputs(), lacking = OutputsLacking(agent_, *key)] {
    Result<Json> report = ExplainReport(*current, name, outputs, audience);
    if (report.ok()) (*report)["notDelivered"] = NotDelivered(outputs, &lacking);
    return report;
  });
}

void Api::GetDiff(const http::ExchangePtr& exchange) {
  Render(exchange,
         [exchange, current = snapshot(), history = agent_.engine().history(),
          audience = audience_]() -> Result<Json> {
           const auto from = NumberParameter(exchange->request(), "from");
           if (!from.ok()) return from.error();
           const auto to = NumberParameter(exchange->request(), "to");
           if (!to.ok()) return to.error();
           const uint64_t last = to->value_or(current->generation);
           return DiffReport(history, *current, from->value_or(history.GenerationBefore(last)),
                             last, audience);
         });
}

void Api::PostRollback(const http::ExchangePtr& exchange) {
  const Result<uint64_t> generation = RollbackTarget(exchange->request());
  if (!generation.ok()) return exchange->Reply(ResponseFor(generation.error()));
  agent_.engine().Rollback(*generation, ReplyWithOutcome(exchange));
}

void Api::PostRelease(const http::ExchangePtr& exchange) {
  const http::Request& request = exchange->request();
  ReleaseRequest release{.output = request.Query("output").value_or("")};
  if (const std::optional<std::string> keys = request.Query("keys")) {
    for (const std::string_view key : Split(*keys, '\n')) release.keys.emplace_back(key);
  }
  agent_.Release(release, ReplyWithOutcome(exchange));
}

void Api::AnswerAfter(const http::ExchangePtr& exchange, std::function<uint64_t()> current,
                      std::function<void()> answer) {
  const Result<std::optional<uint64_t>> after = NumberParameter(exchange->request(), "after");
  if (!after.ok()) return exchange->Reply(ResponseFor(after.error()));
  if (*after != current()) return answer();
  polls_[exchange.get()] = {[now = std::move(current), seen = *after] { return seen != now(); },
                            std::move(answer)};
  exchange->Hold([this, key = exchange.get()] { polls_.erase(key); });
}

void Api::OnChange() {
  ++revision_;
  for (auto& [exchange, poll] : std::exchange(polls_, {})) {
    if (poll.due()) {
      poll.answer();
    } else {
      polls_[exchange] = std::move(poll);
    }
  }
}

void Api::Render(const http::ExchangePtr& exchange, std::function<Result<Json>()> report) {
  renderer_.Submit([make = std::move(report)] { return ResponseFor(make()); },
                   [exchange](http::Response response) { exchange->Reply(std::move(response)); });
}

Engine::Done Api::ReplyWithOutcome(const http::ExchangePtr& exchange) const {
  return [&agent = agent_, exchange](const ReloadOutcome& outcome) {
    exchange->Reply(http::JsonResponse(outcome.errors.empty() ? 200 : 422,
                                       DumpJson(OutcomeReport(agent, outcome)) + "\n"));
  };
}

}  // namespace hotconf::admin
