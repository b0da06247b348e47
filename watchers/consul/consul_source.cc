#include "watchers/consul/consul_source.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "base/loop/timer.h"
#include "watchers/consul/wire.h"
#include "watchers/remote/key_set.h"
#include "watchers/remote/remote_source.h"
#include "watchers/remote/requester.h"

namespace hotconf::consul {
namespace {

using Clock = std::chrono::steady_clock;

// The least time from one query to the next: after news, and after an answer that had none.
constexpr Duration kPaceOfChanges = std::chrono::milliseconds(100);
constexpr Duration kPaceOfRepeats = std::chrono::milliseconds(500);

class ConsulSource final : public remote::RemoteSource {
 public:
  ConsulSource(const Connections& connections, const Options& options, const Limits& limits,
               OnChange on_change)
      : RemoteSource(options.Id(),
                     options.token_file.empty() && options.transport.tls.certificate.empty()
                         ? Readers()
                         : kOwnerOnly,
                     std::move(on_change)),
        options_(options),
        limits_(limits),
        requester_(connections.loop, connections.http),
        timer_(connections.loop) {
    QueryAfter({}, 0);
  }

 private:
  void LookAgain() override {
    requester_.Cancel();
    QueryAfter({}, 0);
  }

  void QueryAfter(Duration delay, uint64_t index) {
    timer_.Start(delay, [this, index] { Query(index); });
  }

  void Query(uint64_t index) {
    asked_at_ = Clock::now();
    net::Request request = options_.transport.RequestTo(ListingUrl(options_, index));
    if (!options_.token_file.empty()) {
      const Result<std::string> token = net::ReadTokenFile(options_.token_file);
      if (!token.ok()) return Fail(token.error());
      request.headers.emplace_back("X-Consul-Token", *token);
    }
    if (index > 0) request.timeout += options_.heartbeat + options_.heartbeat / 16;
    request.max_bytes = remote::LargestListing(limits_);
    requester_.Ask<Listing>(
        request,
        [options = options_, limits = limits_](const net::Response& answer) {
          return DecodeListing(answer, options, limits);
        },
        [this, index, headers = request.headers](Result<Listing> listing) {
          if (!listing.ok()) return OnError(listing.error());
          // Either a snapshot was restored, or a new leader has yet to catch up.
          if (listing->index < index) return QueryAfter(kPaceOfChanges, 0);
          if (listing->empty) return ConfirmEmpty(*listing, headers);
          Take(*std::move(listing));
        });
  }

  // A token that has lost its rights gets the answer of an empty store.
  void ConfirmEmpty(const Listing& listing, net::Headers headers) {
    if (listing.filtered) return Fail({"ACLs hide all of it from the token in tokenFile"});
    net::Request request = options_.transport.RequestTo(RightsUrl(options_));
    request.headers = std::move(headers);
    requester_.Ask<void>(request, DecodeRights, [this, listing](const Result<void>& allowed) {
      if (!allowed.ok()) return Fail(allowed.error());
      Take(listing);
    });
  }

  void Take(Listing listing) {
    const auto before = state().objects;
    SetKeys(std::move(listing.object));
    std::vector<std::string> notes;
    if (listing.filtered) notes.emplace_back("ACLs hide some of it from the token in tokenFile");
    if (listing.empty && !options_.service.empty()) notes.emplace_back("has no healthy instance");
    SetNotes(std::move(notes));
    SetCurrent();
    backoff_.Reset();
    const Duration pace = state().objects != before ? kPaceOfChanges : kPaceOfRepeats;
    const Duration left = Jitter(pace, remote::kSpread) - (Clock::now() - asked_at_);
    QueryAfter(std::max(left, Duration::zero()), listing.index);
    Conclude();
  }

  void OnError(const Error& error) {
    if (error.code != ErrorCode::kLimit) return Fail(error);
    const bool of_keys = error == remote::TooManyKeys(limits_);
    SetContent({.errors = {of_keys ? error : remote::TooManyBytes(limits_)}});
    SetCurrent();
    QueryAfter(Jitter(options_.heartbeat, remote::kSpread), 0);
    Conclude();
  }

  void Fail(const Error& error) {
    SetFault({options_.address + ": " + error.message});
    QueryAfter(requester_.TakeRetryAfter() + backoff_.Next(), 0);
    Conclude();
  }

  const Options options_;
  const Limits limits_;
  Clock::time_point asked_at_;
  Backoff backoff_{remote::kFirstRetry, remote::kLongestRetry};
  remote::Requester requester_;
  Timer timer_;
};

}  // namespace

std::unique_ptr<Source> OpenSource(const Connections& connections, const Options& options,
                                   const Limits& limits, Source::OnChange on_change) {
  return std::make_unique<ConsulSource>(connections, options, limits, std::move(on_change));
}

}  // namespace hotconf::consul
