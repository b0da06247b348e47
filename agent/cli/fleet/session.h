#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/engine/rollout/fleet_view.h"
#include "agent/role/command.h"
#include "base/kube/client.h"
#include "base/kube/lease.h"

namespace hotconf::fleet {

// A command's connection to the API server, and the rollout Lease that it is about.
class Session {
 public:
  // --kubeconfig, --context, --namespace and --lease.
  static std::vector<Flag> Flags();
  // The flags override `options` and `lease`.
  static Result<std::unique_ptr<Session>> Open(const Arguments& arguments,
                                               kube::ClientOptions options = {},
                                               std::string_view lease = rollout::kDefaultLease);
  // `options`, with those flags laid over them.
  static kube::ClientOptions WithFlags(const Arguments& arguments, kube::ClientOptions options);

  Loop& loop() { return loop_; }
  net::HttpClient& http() { return http_; }
  kube::Client& client() { return *client_; }
  const std::string& lease() const { return lease_; }

  // Blocks. With a `mutate` that returns false, it only reads.
  Result<kube::Lease> UpdateLease(kube::LeaseClient::Mutate mutate);

 private:
  Log log_;
  Loop loop_;
  net::HttpClient http_{loop_};
  std::unique_ptr<kube::Client> client_;
  std::string lease_;
};

}  // namespace hotconf::fleet
