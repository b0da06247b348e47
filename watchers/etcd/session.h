#pragma once

#include <functional>
#include <optional>
#include <string>

#include "watchers/etcd/options.h"
#include "watchers/etcd/wire.h"
#include "watchers/remote/requester.h"

namespace hotconf::etcd {

// Talks to one member of a cluster at a time, logged in if there is a user. Loop thread only.
class Session {
 public:
  using OnPage = std::function<void(Result<Page>)>;

  // `options` must outlive it.
  Session(Loop& loop, net::HttpClient& http, const Options& options, size_t max_bytes);

  const std::string& endpoint() const { return options_.endpoints[member_]; }
  void TurnToNextMember() { member_ = (member_ + 1) % options_.endpoints.size(); }

  // Replaces any that is under way. If its token is refused, it logs in again, once. `done` may run
  // inside this call.
  void Range(const std::string& query, const OnPage& done);
  void Cancel() { requester_.Cancel(); }
  Duration TakeRetryAfter() { return requester_.TakeRetryAfter(); }
  // With the token of the last Range().
  net::Request WatchRequest(uint64_t after_revision) const;

 private:
  net::Request Post(std::string_view path, std::string body) const;
  void LogInAndSend(const std::string& query, const OnPage& done);
  void Send(const std::string& query, OnPage done);

  const Options& options_;
  const size_t max_bytes_;
  size_t member_ = 0;
  std::optional<std::string> token_;  // Empty if the cluster asks for none.
  remote::Requester requester_;
};

}  // namespace hotconf::etcd
