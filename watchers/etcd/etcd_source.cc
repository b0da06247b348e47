#include "watchers/etcd/etcd_source.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "base/core/text.h"
#include "base/loop/timer.h"
#include "watchers/etcd/session.h"
#include "watchers/remote/key_set.h"
#include "watchers/remote/remote_source.h"

namespace hotconf::etcd {
namespace {

using Clock = std::chrono::steady_clock;

// Lines are parsed on the loop, so a longer one gives way to a list, which is not.
constexpr size_t kLongestLine = 4 * kMiB;
// A watch that ends sooner never worked. One that ends later may only have been idle for too long.
constexpr Duration kSettled = std::chrono::seconds(1);
// An audit makes the server read every key, so a large prefix has one only every few heartbeats.
constexpr size_t kAuditedKeysPerBeat = 2000;

// The prefix as of one revision of one cluster.
struct Mirror {
  remote::KeySet keys;
  std::string cluster;
  uint64_t revision = 0;
  uint64_t listed = 0;  // How many keys the list has, in all its pages.
};

struct Watch {
  net::Call call;
  Clock::time_point since = Clock::now();
  std::string line;          // As much of the next one as has come.
  uint64_t sure_until = 0;   // The mirror is known to hold at this revision too.
  size_t beats_unheard = 0;  // Since the last event or audit.
};

class EtcdSource final : public remote::RemoteSource {
 public:
  EtcdSource(const Connections& connections, const Options& options, const Limits& limits,
             OnChange on_change)
      : RemoteSource(options.Id(),
                     options.username.empty() && options.transport.tls.certificate.empty()
                         ? Readers()
                         : kOwnerOnly,
                     std::move(on_change)),
        http_(connections.http),
        options_(options),
        limits_(limits),
        session_(connections.loop, connections.http, options_, remote::LargestListing(limits)),
        timer_(connections.loop) {
    ListAfter({});
  }

 private:
  void LookAgain() override {
    failures_.clear();
    ListAfter({});
  }

  // Ends whatever is under way.
  void ListAfter(Duration delay) {
    if (settled()) backoff_.Reset();
    watch_.reset();
    session_.Cancel();
    mirror_ = {};
    timer_.Start(delay, [this] { ListFrom(""); });
  }

  void ListFrom(std::string_view name) {
    session_.Range(PageQuery(options_.prefix, name, mirror_.revision), [this](Result<Page> page) {
      if (page.ok()) return OnPage(*page);
      if (page.error().code == ErrorCode::kLimit) return Refuse(remote::TooManyBytes(limits_));
      FailOver(page.error());
    });
  }

  void OnPage(const Page& page) {
    if (mirror_.revision == 0) {
      mirror_ = {.cluster = page.cluster, .revision = page.revision, .listed = page.count};
    }
    if (mirror_.listed > limits_.entries) return Refuse(remote::TooManyKeys(limits_));
    const size_t before = mirror_.keys.size();
    for (const Change& key : page.keys) mirror_.keys.Put(key.name, key.value, key.revision);
    if (const Result<void> fits = mirror_.keys.CheckWithin(limits_); !fits.ok()) {
      return Refuse(fits.error());
    }
    if (page.more && mirror_.keys.size() > before) return ListFrom(page.keys.back().name + '\0');
    if (mirror_.keys.size() != mirror_.listed) return FailOver(remote::ForeignAnswer("etcd"));
    failures_.clear();
    StartWatch();
    Publish();
    Conclude();
  }

  void Publish() {
    SetKeys(mirror_.keys.ToObject(std::to_string(mirror_.revision)));
    SetCurrent();
  }

  void StartWatch() {
    watch_ = std::make_unique<Watch>();
    watch_->call = http_.Stream(
        session_.WatchRequest(mirror_.revision), [this](std::string_view bytes) { OnBytes(bytes); },
        [this](const Result<net::Response>& end) {
          if (!end.ok()) return OnWatchEnd(end.error());
          OnWatchEnd(end->ok() ? Error{"the server ended the watch"} : RefusalOf(*end));
        });
    BeatLater();
  }

  void OnBytes(std::string_view bytes) {
    const uint64_t before = mirror_.revision;
    for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
      const std::string line = std::exchange(watch_->line, {}).append(bytes.substr(0, end));
      bytes.remove_prefix(end + 1);
      if (const Result<void> taken = TakeLine(line); !taken.ok()) return OnWatchEnd(taken.error());
    }
    watch_->line.append(bytes);
    if (watch_->line.size() > kLongestLine) return ListAfter(backoff_.Next());
    if (mirror_.revision == before) return;
    watch_->beats_unheard = 0;
    if (const Result<void> fits = mirror_.keys.CheckWithin(limits_); !fits.ok()) {
      return Refuse(fits.error());
    }
    Publish();
    Tell();
  }

  Result<void> TakeLine(std::string_view line) {
    if (Trim(line).empty()) return {};
    const Result<std::vector<Change>> changes = DecodeWatchLine(line, options_.prefix);
    if (!changes.ok()) return changes.error();
    for (const Change& change : *changes) {
      if (change.value) {
        mirror_.keys.Put(change.name, change.value, change.revision);
      } else {
        mirror_.keys.Erase(change.name);
      }
      mirror_.revision = std::max(mirror_.revision, change.revision);
    }
    return {};
  }

  void OnWatchEnd(const Error& why) {
    if (!settled()) {
      NoteFailure(why);
      return GiveUpForNow();
    }
    session_.TurnToNextMember();
    ListAfter(Jitter(remote::kFirstRetry / 2, 1));
  }

  void BeatLater() {
    timer_.Start(Jitter(options_.heartbeat, remote::kSpread), [this] { Beat(); });
  }

  // A silent watch proves nothing. An answer proves that the member is with its quorum, and that
  // the user still has its rights.
  void Beat() {
    const uint64_t known = sure_until();
    session_.Range(RevisionQuery(options_.prefix), [this, known](const Result<Page>& now) {
      if (!now.ok()) return FailOver(now.error());
      if (now->cluster != mirror_.cluster || now->revision < known) return ListAfter({});
      if (now->revision <= sure_until()) {
        SetCurrent();
      } else if (++watch_->beats_unheard > mirror_.keys.size() / kAuditedKeysPerBeat) {
        return Audit();
      }
      BeatLater();
    });
  }

  // The cluster has moved on. Either that was elsewhere, or the watch has died in silence.
  void Audit() {
    const uint64_t audited = mirror_.revision;
    session_.Range(AuditQuery(options_.prefix, audited), [this, audited](const Result<Page>& now) {
      if (!now.ok()) return FailOver(now.error());
      if (mirror_.revision == audited) {  // Otherwise the watch has just spoken for itself.
        if (!now->keys.empty() || now->count != mirror_.keys.size()) return ListAfter({});
        watch_->sure_until = now->revision;
        watch_->beats_unheard = 0;
        SetCurrent();
      }
      BeatLater();
    });
  }

  // A look has failed only when every member has. Content that is in use is in doubt at once.
  void FailOver(const Error& error) {
    NoteFailure(error);
    if (failures_.size() == options_.endpoints.size()) return GiveUpForNow();
    if (state().loaded && !state().fault) SetFault({failures_.back()});
    ListAfter({});
    Tell();
  }

  void NoteFailure(const Error& error) {
    failures_.push_back(session_.endpoint() + ": " + error.message);
    session_.TurnToNextMember();
  }

  void GiveUpForNow() {
    SetFault({Join(std::exchange(failures_, {}), "; ")});
    if (settled()) backoff_.Reset();
    ListAfter(session_.TakeRetryAfter() + backoff_.Next());
    Conclude();
  }

  void Refuse(const Error& over_limit) {
    failures_.clear();
    SetContent({.errors = {over_limit}});
    SetCurrent();
    ListAfter(Jitter(options_.heartbeat, remote::kSpread));
    Conclude();
  }

  bool settled() const { return watch_ && Clock::now() - watch_->since > kSettled; }
  uint64_t sure_until() const { return std::max(mirror_.revision, watch_->sure_until); }

  net::HttpClient& http_;
  const Options options_;
  const Limits limits_;
  Session session_;
  Mirror mirror_;
  std::unique_ptr<Watch> watch_;       // Null until the list is whole.
  std::vector<std::string> failures_;  // One for each member that this look has tried.
  Backoff backoff_{remote::kFirstRetry, remote::kLongestRetry};
  Timer timer_;  // For the next list or heartbeat.
};

}  // namespace

std::unique_ptr<Source> OpenSource(const Connections& connections, const Options& options,
                                   const Limits& limits, Source::OnChange on_change) {
  return std::make_unique<EtcdSource>(connections, options, limits, std::move(on_change));
}

}  // namespace hotconf::etcd
