#pragma once

#include <memory>
#include <string>

#include "base/kube/client.h"
#include "base/kube/lease.h"

namespace hotconf::kube {

// A loop and its clients, for a command that waits for each answer. One thread only.
class BlockingConnection {
 public:
  // Finds and checks the credentials, but does not contact the server. On a terminal, it waits for
  // the user to sign in with their plugin.
  Result<void> Open(const ClientOptions& options);

  Loop& loop() { return loop_; }
  net::HttpClient& http() { return http_; }
  // Null until Open() has succeeded.
  Client* client() { return client_.get(); }

  // Requires client(). Runs the loop until the Lease, in the default namespace, is as `mutate`
  // leaves it. With a `mutate` that returns false, it only reads.
  Result<Lease> UpdateLease(const std::string& name, LeaseClient::Mutate mutate);

 private:
  Result<void> SignIn();

  Log log_;
  Loop loop_;
  net::HttpClient http_{loop_};
  std::unique_ptr<Client> client_;
};

}  // namespace hotconf::kube
