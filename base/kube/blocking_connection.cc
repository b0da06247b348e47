#include "base/kube/blocking_connection.h"

#include <unistd.h>

#include <optional>
#include <utility>

#include "base/kube/credentials.h"

namespace hotconf::kube {

Result<void> BlockingConnection::Open(const ClientOptions& options) {
  auto client = Client::Open(loop_, http_, log_, options);
  if (!client.ok()) return client.error();
  client_ = *std::move(client);
  return client_->credentials().access().exec && isatty(STDERR_FILENO) == 1 ? SignIn()
                                                                            : Result<void>();
}

// Before any request, so that no deadline runs meanwhile.
Result<void> BlockingConnection::SignIn() {
  Credentials& credentials = client_->credentials();
  credentials.Attend({.output = true, .input = isatty(STDIN_FILENO) == 1});
  Result<void> outcome;
  loop_.Post([&] {
    credentials.Get([&](const Result<Identity>& identity) {
      if (!identity.ok()) outcome = identity.error();
      loop_.Stop();
    });
  });
  loop_.Run();
  return outcome;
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
