#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/lifetime.h"
#include "base/core/log.h"
#include "base/core/result.h"
#include "base/http_client/http_client.h"
#include "base/kube/options.h"
#include "base/loop/loop.h"
#include "base/loop/worker.h"

namespace hotconf::kube {

inline constexpr int64_t kDefaultRate = 1000;  // Requests a second, and at once.

class Credentials;
class RateLimiter;
struct Identity;

struct ApiRequest {
  std::string method = "GET";
  std::string path;  // From "/api", with any query. Put each name in it through UrlEncode().
  std::string body;
  std::string content_type = "application/json";
  // Includes the waits for the rate limit and for credentials. Zero is none.
  std::optional<Duration> timeout;  // Default: kubernetes.requestTimeout.
  std::string accept = "application/json";
  std::optional<Duration> max_idle;  // As in net::Request.
};

using ApiResponse = net::Response;

// Why the API server refused, in its own words, with the remedy for a 401 or 403. The code is
// kNotFound for 404; kUnavailable for 401, 403, 409, 410, 429 and 5xx; and otherwise kInvalid.
Error RefusalError(const ApiResponse& response);
// That, or why there was no answer. Nothing for a success.
std::optional<Error> FailureOf(const Result<ApiResponse>& answer);

// Authenticated, rate-limited requests to one API server. Loop thread only: another thread posts
// to loop(). Callbacks never run inside a call to the client, and must not destroy it.
class Client {
 public:
  // Gets the answer whatever its status, or else why there was none.
  using Done = std::function<void(Result<ApiResponse>)>;

  // Finds and checks the credentials, but contacts nothing. All three must outlive the client.
  static Result<std::unique_ptr<Client>> Open(Loop& loop, net::HttpClient& http, Log& log,
                                              const ClientOptions& options);
  Client(Loop& loop, net::HttpClient& http, Log& log, ClientOptions options,
         std::unique_ptr<Credentials> credentials);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // The first of: the agent file's, $NAMESPACE, the context's, the pod's, "default".
  const std::string& default_namespace() const { return default_namespace_; }
  const std::string& server() const;
  const ClientOptions& options() const { return options_; }
  Loop& loop() const { return loop_; }
  const Logger& logger() const { return logger_; }
  Credentials& credentials() { return *credentials_; }
  // Where large answers are decoded.
  Worker& worker() { return worker_; }

  // `burst` requests may start at once, and then `qps` a second. Zero or less is no limit.
  void SetRateLimit(double qps, int64_t burst);

  // Sent once: nothing is retried.
  net::Call Send(ApiRequest request, Done done);
  // As net::HttpClient::Stream().
  net::Call Stream(ApiRequest request, net::HttpClient::OnData on_data, Done done);

 private:
  struct Exchange;

  Exchange* Find(uint64_t id);
  bool Authenticate(uint64_t id);
  void Transmit(uint64_t id, const Identity& identity);
  void Finish(uint64_t id, Result<ApiResponse> answer);

  Loop& loop_;
  net::HttpClient& http_;
  Logger logger_;
  ClientOptions options_;
  std::unique_ptr<Credentials> credentials_;
  std::string default_namespace_;
  std::unique_ptr<RateLimiter> limiter_;
  uint64_t next_id_ = 0;
  std::map<uint64_t, std::unique_ptr<Exchange>> exchanges_;
  Lifetime lifetime_;
  Worker worker_;
};

}  // namespace hotconf::kube
