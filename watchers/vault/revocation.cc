#include "watchers/vault/revocation.h"

#include <fmt/core.h>

#include <vector>

#include "base/core/json.h"

namespace hotconf::vault {
namespace {

using Revoked = std::function<void(Result<void>)>;

// Tries `ways` in order, until one is granted.
void SendUntilGranted(Client& client, std::vector<Client::Request> ways, const std::string& token,
                      const Revoked& done) {
  if (ways.empty()) return done({});
  const Client::Request way = ways.front();
  ways.erase(ways.begin());
  client.Send(way, token, [&client, way, ways, token, done](const Result<Answer>& answer) {
    if (answer.ok() && answer->ok()) return done({});
    const Error why = answer.ok() ? answer->refusal : answer.error();
    const Error error{fmt::format("{}: {}", way.path, why.message)};
    if (ways.empty()) return done(error);
    SendUntilGranted(client, ways, token, [error, done](const Result<void>& otherwise) {
      done(otherwise.ok() ? otherwise : error);
    });
  });
}

std::vector<Client::Request> WaysToEndSecret(const Leftovers& left) {
  std::vector<Client::Request> ways;
  if (!left.lease_id.empty()) {
    ways.push_back({"sys/leases/revoke", DumpJson({{"lease_id", left.lease_id}, {"sync", true}})});
    // A policy can narrow this one to a role.
    ways.push_back({"sys/leases/revoke/" + left.lease_id, "{}"});
    // The default policy allows only this.
    if (!left.own_token) ways.push_back(RenewLease(left.lease_id, std::chrono::seconds(1)));
  } else if (!left.serial_number.empty()) {
    ways.push_back({left.mount + "revoke", DumpJson({{"serial_number", left.serial_number}})});
  }
  return ways;
}

}  // namespace

void Revoke(Client& client, const Leftovers& leftovers, const Revoked& done) {
  const auto then_token = [&client, leftovers, done](const Result<void>& secret) {
    std::vector<Client::Request> ways;
    if (leftovers.own_token) ways.push_back({"auth/token/revoke-self", "{}"});
    SendUntilGranted(client, ways, leftovers.token, [=](const Result<void>& token) {
      const bool went_with_token = leftovers.own_token && !leftovers.lease_id.empty();
      const Result<void>& outcome = !token.ok() || went_with_token ? token : secret;
      if (outcome.ok()) return done({});
      done(Error{"what was issued for this command stays until it expires: " +
                 outcome.error().message});
    });
  };
  SendUntilGranted(client, WaysToEndSecret(leftovers), leftovers.token, then_token);
}

}  // namespace hotconf::vault
