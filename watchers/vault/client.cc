#include "watchers/vault/client.h"

#include <utility>

#include "base/core/json.h"

namespace hotconf::vault {
namespace {

int64_t WholeSeconds(Duration span) {
  return std::chrono::ceil<std::chrono::seconds>(span).count();
}

}  // namespace

Client::Client(Loop& loop, net::HttpClient& http, const Options& options, const Limits& limits)
    : options_(options), limits_(limits), requester_(loop, http) {}

void Client::Send(const Request& request, const std::string& token, OnAnswer done) {
  net::Request http =
      options_.transport.RequestTo(options_.address + "/v1/" + remote::EncodePath(request.path));
  http.max_bytes = limits_.entry_bytes + 16 * kKiB;  // With what Vault puts around a secret.
  http.headers = {{"X-Vault-Request", "true"}};
  if (!token.empty()) http.headers.emplace_back("X-Vault-Token", token);
  if (!options_.ns.empty()) http.headers.emplace_back("X-Vault-Namespace", options_.ns);
  if (request.body) {
    http.method = "POST";
    http.body = *request.body;
    http.headers.emplace_back("Content-Type", "application/json");
  }
  requester_.Ask<Answer>(
      http,
      [limits = limits_](const net::Response& response) -> Result<Answer> {
        Result<Answer> answer = DecodeAnswer(response, limits);
        if (answer.ok()) return answer;
        return Error{answer.error().message};  // So that kLimit is only the one below.
      },
      [this, then = std::move(done)](const Result<Answer>& answer) {
        if (answer.ok() || answer.error().code != ErrorCode::kLimit) return then(answer);
        then(OverLimit("the answer has more bytes", "entryBytes", limits_.entry_bytes));
      });
}

Client::Request LookUpToken() { return {"auth/token/lookup-self"}; }

Client::Request RenewToken(Duration increment) {
  return {"auth/token/renew-self", DumpJson({{"increment", WholeSeconds(increment)}})};
}

Client::Request LookUpLease(const std::string& id) {
  return {"sys/leases/lookup", DumpJson({{"lease_id", id}})};
}

Client::Request RenewLease(const std::string& id, Duration increment) {
  return {"sys/leases/renew", DumpJson({{"lease_id", id}, {"increment", WholeSeconds(increment)}})};
}

}  // namespace hotconf::vault
