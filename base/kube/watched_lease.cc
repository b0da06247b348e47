#include "base/kube/watched_lease.h"

#include <utility>

namespace hotconf::kube {
namespace {

Resource OneLease(const std::string& ns, const std::string& name) {
  return {.path = LeasesPath(ns), .field_selector = "metadata.name=" + name};
}

}  // namespace

void WatchedLease::AddRights(const std::string& ns, const std::string& name, Rights& rights) {
  rights.Watch(OneLease(ns, name));
  LeaseClient::AddRights(ns, name, rights);
}

WatchedLease::WatchedLease(Client& client, const std::string& ns, const std::string& name,
                           std::function<void()> on_change)
    : ns_(ns),
      name_(name),
      on_change_(std::move(on_change)),
      backoff_(client.options().retry_delay, client.options().max_retry_delay),
      retry_(client.loop()),
      writer_(client, ns, name),
      cache_(client, OneLease(ns, name), DecodeLease, [this] {
        on_change_();
        Write();
      }) {}

Result<Lease> WatchedLease::current() const {
  const SyncState& state = cache_.state();
  if (state.fault) return Error{state.fault->message, ErrorCode::kUnavailable};
  if (!state.synced) return Error{"the Lease has not been read yet", ErrorCode::kNotFound};
  const auto view = cache_.view();
  const Lease* lease = view->Find(ns_, name_);
  return lease != nullptr ? *lease : Lease();
}

void WatchedLease::Ensure(LeaseClient::Mutate mutate) {
  mutate_ = std::move(mutate);
  Write();
}

void WatchedLease::Write() {
  if (writing_ || retry_.active() || !mutate_) return;
  Result<Lease> lease = current();
  if (!lease.ok()) return;
  if (!mutate_(*lease)) return write_fault_.reset();
  writing_ = true;
  writer_.Update([this](Lease& stored) { return mutate_(stored); },
                 [this](const Result<Lease>& stored) { OnWritten(stored); });
}

void WatchedLease::OnWritten(const Result<Lease>& stored) {
  write_fault_.reset();
  if (stored.ok()) {
    backoff_.Reset();
  } else {
    write_fault_ = stored.error();
    retry_.Start(backoff_.Next(), [this] { Write(); });
  }
  // The watch may be behind the write, and even a write that failed may have landed.
  cache_.Refresh([this] {
    writing_ = false;
    on_change_();
    Write();
  });
}

}  // namespace hotconf::kube
