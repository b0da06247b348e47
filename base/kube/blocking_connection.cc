#include "base/kube/blocking_connection.h"

#include <optional>
#include <utility>

namespace hotconf::kube {

Result<void> BlockingConnection::Open(const ClientOptions& options) {
  auto client = Client::Open(loop_, http_, log_, options);
  if (!client.ok()) return client.error();
  client_ = *std::move(client);
  return {};
}

Result<Lease> BlockingConnection::UpdateLease(const std::string& name, LeaseClient::Mutate mutate) {
  std::optional<Result<Lease>> stored;
  LeaseClient writer(*client_, client_->default_namespace(), name);
  writer.Update(std::move(mutate), [&](Result<Lease> result) {
    stored = std::move(result);
    loop_.Stop();
  });
  loop_.Run();
  return std::move(stored).value();
}

}  // namespace hotconf::kube
