#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/core/result.h"
#include "base/kube/cache.h"
#include "base/kube/client.h"
#include "base/kube/lease.h"
#include "base/loop/timer.h"

namespace hotconf::kube {

// One Lease, known from one watch and written only when it is not as it should be. Loop thread
// only.
class WatchedLease {
 public:
  static void AddRights(const std::string& ns, const std::string& name, Rights& rights);

  // `on_change` is called when current() or write_fault() may have changed; never from inside a
  // call to this. The client must outlive it.
  WatchedLease(Client& client, const std::string& ns, const std::string& name,
               std::function<void()> on_change);

  // Fails while the Lease is not known: before the first list, and while the watch is broken. One
  // that does not exist is empty. The code is kNotFound if nothing has gone wrong yet.
  Result<Lease> current() const;
  // Whether that is for want of a right.
  bool forbidden() const { return cache_.state().forbidden; }

  // Writes what `mutate` makes of the Lease, if it would change current(), and goes on trying
  // until that is done or this is called again. `mutate` must be pure.
  void Ensure(LeaseClient::Mutate mutate);
  // Until this is false, current() may not show the last write.
  bool writing() const { return writing_; }
  const std::optional<Error>& write_fault() const { return write_fault_; }

 private:
  void Write();
  void OnWritten(const Result<Lease>& stored);

  std::string ns_;
  std::string name_;
  std::function<void()> on_change_;
  LeaseClient::Mutate mutate_;
  bool writing_ = false;
  std::optional<Error> write_fault_;
  Backoff backoff_;
  Timer retry_;
  LeaseClient writer_;
  Cache<Lease> cache_;
};

}  // namespace hotconf::kube
