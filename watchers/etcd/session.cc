#include "watchers/etcd/session.h"

#include <utility>

namespace hotconf::etcd {

Session::Session(Loop& loop, net::HttpClient& http, const Options& options, size_t max_bytes)
    : options_(options), max_bytes_(max_bytes), requester_(loop, http) {}

void Session::Range(const std::string& query, const OnPage& done) {
  if (options_.username.empty()) return Send(query, done);
  if (!token_) return LogInAndSend(query, done);
  Send(query, [this, query, done](Result<Page> page) {
    if (!page.ok() && page.error().code == ErrorCode::kInvalid) return LogInAndSend(query, done);
    // A member that never issued the token, as after a restore, may wait for it and not refuse it.
    if (!page.ok()) token_.reset();
    done(std::move(page));
  });
}

net::Request Session::WatchRequest(uint64_t after_revision) const {
  net::Request request = Post("/v3/watch", WatchQuery(options_.prefix, after_revision));
  request.timeout = Duration::zero();
  return request;
}

net::Request Session::Post(std::string_view path, std::string body) const {
  net::Request request = options_.transport.RequestTo(endpoint() + std::string(path));
  request.method = "POST";
  request.body = std::move(body);
  // Without the second, a member that is cut off keeps a watch open and silent.
  request.headers = {{"Content-Type", "application/json"}, {"Grpc-Metadata-Hasleader", "true"}};
  if (token_ && !token_->empty()) request.headers.emplace_back("Authorization", *token_);
  return request;
}

void Session::LogInAndSend(const std::string& query, const OnPage& done) {
  token_.reset();
  const Result<std::string> password = net::ReadTokenFile(options_.password_file, "password");
  if (!password.ok()) return done(password.error());
  requester_.Ask<std::string>(
      Post("/v3/auth/authenticate", LoginQuery(options_.username, *password)), DecodeLogin,
      [this, query, done](Result<std::string> token) {
        if (!token.ok()) return done(Error{token.error().message, ErrorCode::kUnavailable});
        token_ = *std::move(token);
        Send(query, done);
      });
}

void Session::Send(const std::string& query, OnPage done) {
  net::Request request = Post("/v3/kv/range", query);
  request.max_bytes = max_bytes_;
  requester_.Ask<Page>(
      request,
      [prefix = options_.prefix](const net::Response& answer) {
        return DecodePage(answer, prefix);
      },
      std::move(done));
}

}  // namespace hotconf::etcd
