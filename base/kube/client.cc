#include "base/kube/client.h"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "base/core/text.h"
#include "base/kube/credentials.h"
#include "base/kube/json_view.h"
#include "base/kube/rate_limiter.h"
#include "base/loop/timer.h"

namespace hotconf::kube {
namespace {

ErrorCode CodeOfStatus(int status) {
  if (status == 404) return ErrorCode::kNotFound;
  const bool passing = status == 401 || status == 403 || status == 409 || status == 410 ||
                       status == 429 || status >= 500;
  return passing ? ErrorCode::kUnavailable : ErrorCode::kInvalid;
}

std::string_view RemedyFor(int status, std::string_view said) {
  if (status == 401) return "; the token or certificate has expired or is wrong, so renew it";
  // A quota or an admission policy refuses with the same status.
  const bool of_rights = said.empty() || said.find("\" cannot ") != said.npos;
  if (status == 403 && of_rights) return "; grant that right with a Role and a RoleBinding";
  if (status == 429) return "; it is overloaded, or this client is past its share";
  return "";
}

}  // namespace

std::optional<Error> FailureOf(const Result<ApiResponse>& answer) {
  if (!answer.ok()) return answer.error();
  return answer->ok() ? std::nullopt : std::optional(RefusalError(*answer));
}

Error RefusalError(const ApiResponse& response) {
  // Only a Status is quoted. Another body may be a proxy's page, or repeat what was sent.
  JsonParser parser;
  const Result<JsonView> body = parser.Parse(response.body);
  const bool is_status = body.ok() && (*body)["kind"].Text() == "Status";
  const std::string_view said = is_status ? (*body)["message"].Text() : "";
  return {fmt::format("the API server answered {}{}{}{}", response.status, said.empty() ? "" : ": ",
                      Printable(said.substr(0, kKiB)), RemedyFor(response.status, said)),
          CodeOfStatus(response.status)};
}

struct Client::Exchange {
  explicit Exchange(Loop& loop) : deadline(loop) {}

  ApiRequest request;
  net::HttpClient::OnData on_data;
  Done done;
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  // What a timeout would mean at this stage.
  std::string_view waiting_for = "its turn under kubernetes.qps";
  Timer deadline;
  net::Call call;
};

Result<std::unique_ptr<Client>> Client::Open(Loop& loop, net::HttpClient& http, Log& log,
                                             const ClientOptions& options) {
  auto credentials = Credentials::Open(loop, options, Surroundings::OfThisProcess());
  if (!credentials.ok()) return credentials.error();
  return std::make_unique<Client>(loop, http, log, options, *std::move(credentials));
}

Client::Client(Loop& loop, net::HttpClient& http, Log& log, ClientOptions options,
               std::unique_ptr<Credentials> credentials)
    : loop_(loop),
      http_(http),
      logger_(log.Get("kubernetes")),
      options_(std::move(options)),
      credentials_(std::move(credentials)),
      default_namespace_(credentials_->DefaultNamespace()),
      limiter_(std::make_unique<RateLimiter>(loop, kDefaultRate, kDefaultRate)),
      worker_(loop) {
  if (!credentials_->access().withheld) return;
  logger_.Warn(
      "like kubectl, hotconf sends no credentials over plain HTTP; for that, the kubeconfig's "
      "server must start with https://",
      {{"server", net::DisplayUrl(credentials_->server())}});
}

Client::~Client() = default;

const std::string& Client::server() const { return credentials_->server(); }

void Client::SetRateLimit(double qps, int64_t burst) { limiter_->SetRate(qps, burst); }

net::Call Client::Send(ApiRequest request, Done done) {
  return Stream(std::move(request), nullptr, std::move(done));
}

net::Call Client::Stream(ApiRequest request, net::HttpClient::OnData on_data, Done done) {
  const uint64_t id = next_id_++;
  const Duration timeout = request.timeout.value_or(options_.request_timeout);
  Exchange& exchange = *(exchanges_[id] = std::make_unique<Exchange>(loop_));
  exchange.request = std::move(request);
  exchange.on_data = std::move(on_data);
  exchange.done = std::move(done);
  if (timeout > Duration::zero()) {
    exchange.deadline.Start(timeout, [this, id, timeout, &exchange] {
      Finish(id, Error{fmt::format("timed out after {:g}s, waiting for {}{}", Seconds(timeout),
                                   exchange.waiting_for, credentials_->RemarksSoFar()),
                       ErrorCode::kUnavailable});
    });
  }
  limiter_->Enqueue([this, id] { return Authenticate(id); });
  return net::Call(lifetime_.Guard([this, id] { exchanges_.extract(id); }));
}

Client::Exchange* Client::Find(uint64_t id) {
  const auto found = exchanges_.find(id);
  return found == exchanges_.end() ? nullptr : found->second.get();
}

bool Client::Authenticate(uint64_t id) {
  Exchange* exchange = Find(id);
  if (exchange == nullptr) return false;
  exchange->waiting_for = "the credential plugin";
  credentials_->Get([this, id](const Result<Identity>& identity) {
    if (identity.ok()) {
      Transmit(id, *identity);
    } else {
      Finish(id, identity.error());
    }
  });
  return true;
}

void Client::Transmit(uint64_t id, const Identity& identity) {
  Exchange* exchange = Find(id);
  if (exchange == nullptr) return;
  ApiRequest& api = exchange->request;
  net::Request request{.method = api.method,
                       .url = identity.server + api.path,
                       .headers = identity.impersonation,
                       .body = std::move(api.body),
                       .timeout = Duration::zero(),
                       .max_bytes = options_.response_bytes,
                       .tls = identity.tls,
                       .basic_auth = identity.basic_auth,
                       .proxy = identity.proxy,
                       .direct = true};
  request.max_idle = api.max_idle.value_or(request.max_idle);
  request.headers.emplace_back("Accept", api.accept);
  if (!request.body.empty()) request.headers.emplace_back("Content-Type", api.content_type);
  if (!identity.token.empty()) {
    request.headers.emplace_back("Authorization", "Bearer " + identity.token);
  }
  if (exchange->on_data) logger_.Debug("watch", {{"path", Split(api.path, '?').front()}});
  exchange->waiting_for = "an answer";
  exchange->call =
      http_.Stream(std::move(request), std::move(exchange->on_data),
                   [this, id](Result<ApiResponse> answer) { Finish(id, std::move(answer)); });
}

void Client::Finish(uint64_t id, Result<ApiResponse> answer) {
  const auto node = exchanges_.extract(id);
  if (node.empty()) return;
  Exchange& exchange = *node.mapped();
  exchange.call.Cancel();
  const auto elapsed = std::chrono::steady_clock::now() - exchange.started;
  logger_.Debug("request", {{"method", exchange.request.method},
                            {"path", Split(exchange.request.path, '?').front()},
                            answer.ok() ? LogField("status", answer->status)
                                        : LogField("error", answer.error().message),
                            {"milliseconds", elapsed / std::chrono::milliseconds(1)}});
  if (!answer.ok() || answer->status == 401) credentials_->Doubt(/*refused=*/answer.ok());
  if (answer.ok()) return exchange.done(std::move(answer));

  Error error = answer.error();
  const std::string& proxy = credentials_->access().identity.proxy;
  error.message = fmt::format("API server {}{}: {}", net::DisplayUrl(credentials_->server()),
                              proxy.empty() ? "" : ", through the proxy " + net::DisplayUrl(proxy),
                              error.message);
  if (error.code == ErrorCode::kLimit) error.message += "; raise kubernetes.responseBytes";
  exchange.done(std::move(error));
}

}  // namespace hotconf::kube
