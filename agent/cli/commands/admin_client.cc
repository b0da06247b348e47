#include "agent/cli/commands/admin_client.h"

#include <fmt/core.h>

#include "agent/host/admin/default_socket.h"
#include "agent/host/runtime/agent_file.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf {
namespace {

Result<Json> ReportIn(const net::Response& response) {
  constexpr int kRejectedReload = 422;
  Result<Json> body = ParseJson(response.body);
  if (body.ok() && (response.ok() || response.status == kRejectedReload)) return body;
  const std::string cause = body.ok() ? JsonText(*body, {"error"}) : "";
  return Error{cause.empty() ? fmt::format("the agent answered HTTP {}", response.status) : cause,
               response.status == 503 ? ErrorCode::kUnavailable : ErrorCode::kInvalid};
}

}  // namespace

Flag AdminClient::AddressFlag() {
  return {"--admin", "ADDRESS", "The agent's admin.listen, if it is not the default socket"};
}

ExitCode AdminClient::With(const Arguments& arguments,
                           const std::function<ExitCode(AdminClient&)>& use) {
  std::optional<http::Address> address;
  if (arguments.Has("--admin")) {
    const Result<http::Address> parsed = ParseAdminAddress(arguments.Text("--admin"), "");
    if (!parsed.ok()) return Fail(parsed.error().In("--admin"), ExitCode::kUsage);
    address = *parsed;
  }
  AdminClient client(address);
  return use(client);
}

Result<Json> AdminClient::Send(std::string_view method, const std::string& target,
                               Duration timeout) {
  std::vector<http::Address> addresses;
  if (address_) {
    addresses.push_back(*address_);
  } else {
    for (const auto& socket : admin::DefaultSockets()) addresses.push_back({.socket = socket});
  }
  std::vector<std::string> failures;
  for (const http::Address& address : addresses) {
    const std::string host = address.is_unix() ? "localhost" : address.ToString();
    const Result<net::Response> response =
        Exchange({.method = std::string(method),
                  .url = fmt::format("http://{}{}", host, target),
                  .timeout = timeout,
                  .max_bytes = 2048 * kMiB,
                  .unix_socket = address.socket});
    if (response.ok()) {
      address_ = address;
      return ReportIn(*response);
    }
    failures.push_back(fmt::format("{} ({})", address.ToString(), response.error().message));
  }
  return Error{fmt::format("no agent answers at {}; is one running? If it listens elsewhere, give "
                           "--admin",
                           Join(failures, " or ")),
               ErrorCode::kUnavailable};
}

Result<net::Response> AdminClient::Exchange(net::Request request) {
  std::optional<Result<net::Response>> answer;
  const net::Call call = http_.Send(std::move(request), [&](Result<net::Response> response) {
    answer = std::move(response);
    loop_.Stop();
  });
  loop_.Run();
  return std::move(answer).value();
}

}  // namespace hotconf
