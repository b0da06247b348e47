#include "watchers/vault/vault_source.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/core/hash.h"
#include "base/loop/timer.h"
#include "watchers/remote/remote_source.h"
#include "watchers/vault/chores.h"
#include "watchers/vault/credentials.h"
#include "watchers/vault/revocation.h"
#include "watchers/vault/superseded_secret.h"

namespace hotconf::vault {
namespace {

using namespace std::chrono_literals;

// Between looks at the files of the login.
constexpr Duration kFilePoll = 2s;
// By default Vault locks an AppRole out, on every host, after five wrong logins with no pause of 15
// minutes. So the same credentials get three tries, and then one after each such pause.
constexpr Duration kAppRolePauses[] = {10s, 1min, 18min};

Tenure::Settings SettingsOf(const Options& options) {
  Tenure::Settings settings{.interval = Jitter(options.interval, remote::kSpread),
                            .logs_in = options.login.method != Login::Method::kTokenFile};
  settings.share *= Seconds(Jitter(1s, remote::kSpread));
  return settings;
}

// Owns the one timer, and does what the Tenure says is owed.
class VaultSource final : public remote::RemoteSource {
 public:
  VaultSource(const Connections& connections, const Options& options, const Limits& limits,
              OnChange on_change)
      : RemoteSource(options.Id(), kOwnerOnly, std::move(on_change)),
        connections_(connections),
        options_(options),
        limits_(limits),
        tenure_{.settings = SettingsOf(options)},
        client_(connections.loop, connections.http, options_, limits),
        chores_(client_, options_, tenure_,
                [this](Chores::Outcome outcome) { OnOutcome(std::move(outcome)); }),
        timer_(connections.loop) {
    WakeAfter({});
  }

  ~VaultSource() override { HandOver(tenure_); }

  void GiveBack(const std::function<void(Result<void>)>& done) override {
    timer_.Stop();
    give_back_ = [this, done] {
      if (!tenure_.token) return done({});
      leftovers_.token = tenure_.token->token.text;
      leftovers_.own_token = tenure_.settings.logs_in;
      Revoke(client_, leftovers_, done);
    };
    if (!busy_since_) give_back_();
  }

 private:
  // A chore is never cut short: Vault may already have issued what it asked for.
  void LookAgain() override {
    look_wanted_ = true;
    if (!busy_since_) WakeAfter({});
  }

  void WakeAfter(Duration delay) {
    timer_.Start(delay, [this] { Wake(); });
  }

  void Wake() {
    const TimePoint now = Now();
    NoticeCredentials(now);
    if (std::exchange(look_wanted_, false)) Apply(tenure_, LookWanted(), now);
    const Work work = Next(tenure_, now);
    if (work.at <= now) {
      busy_since_ = now;
      return chores_.Start(work.chore);
    }
    // Only with nothing owed has a look ended, or a fault.
    if (std::exchange(heard_, false) && !FaultOf(tenure_, now)) SetCurrent();
    Report(now);
    WakeAfter(std::min<Duration>(work.at - now, kFilePoll));
    Conclude();
  }

  void NoticeCredentials(TimePoint now) {
    const Result<std::string> read = ReadCredentials(options_.login);
    const std::string credentials = read.ok() ? *read : "";
    if (std::exchange(credentials_, credentials) == credentials) return;
    refused_logins_ = 0;
    Apply(tenure_, CredentialsChanged(), now);
  }

  void OnOutcome(Chores::Outcome outcome) {
    const TimePoint asked = std::exchange(busy_since_, std::nullopt).value();
    Failed* failure = std::get_if<Failed>(&outcome.event);
    if (failure != nullptr) failure->pause = Now() - asked + PauseAfter(*failure);
    if (std::holds_alternative<LoggedIn>(outcome.event)) refused_logins_ = 0;
    const bool fetched = std::holds_alternative<Fetched>(outcome.event);
    const Tenure before = tenure_;
    Apply(tenure_, outcome.event, asked);
    if (fetched || (tenure_.secret && tenure_.secret->orphaned)) HandOver(before);
    if (fetched) Take(outcome.mount, outcome.secret);
    if (give_back_) return give_back_();

    heard_ = true;
    Report(Now());
    WakeAfter({});
    // A server that is down must not keep a look going, with one chore after another.
    if (failure != nullptr && FaultOf(tenure_, asked) && !look_wanted_) return Conclude();
    Tell();
  }

  Duration PauseAfter(const Failed& failure) {
    if (failure.cause == Failed::Cause::kLoginRefused &&
        options_.login.method == Login::Method::kAppRole) {
      const size_t step = std::min(refused_logins_++, std::size(kAppRolePauses) - 1);
      return Jitter(kAppRolePauses[step], remote::kSpread);
    }
    if (!state().fault) backoff_.Reset();
    return client_.TakeRetryAfter() + backoff_.Next();
  }

  // `tenure` is the last in which the issued secret was looked after here.
  void HandOver(const Tenure& tenure) {
    const std::string version = std::exchange(issued_version_, "");
    if (version.empty() || !connections_.hand_over) return;
    connections_.hand_over(Supersede(connections_, options_, limits_, tenure, version));
  }

  void Take(const Mount& mount, Secret& secret) {
    leftovers_ = {.lease_id = secret.fetched.lease_id,
                  .serial_number = secret.serial_number,
                  .mount = mount.path};
    secret_note_ = "";
    if (!secret.object) {
      if (mount.engine == Mount::Engine::kKv2 && options_.path.starts_with(mount.path + "data/")) {
        secret_note_ = "write its path as for `vault kv get`, without data/";
      }
      return SetMissing();
    }
    if (secret.fetched.issued && !secret.fetched.grant.left) {
      secret_note_ = "Vault tells of no end to it, so it is not replaced";
    }
    if (secret.fetched.issued) secret.object->version = issued_version_ = RandomHex(6);
    SetContent(*std::move(secret.object));
  }

  void Report(TimePoint now) {
    if (const std::optional<Error> fault = FaultOf(tenure_, now)) SetFault(*fault);
    std::vector<std::string> notes;
    if (!secret_note_.empty()) notes.emplace_back(secret_note_);
    if (TokenRunsOut(tenure_, now)) {
      notes.emplace_back("the token in tokenFile nears an end that cannot be put off; replace it");
    }
    SetNotes(std::move(notes));
  }

  const Connections connections_;
  const Options options_;
  const Limits limits_;
  Tenure tenure_;
  std::string issued_version_;           // Of the newest issued secret, until that is handed over.
  std::optional<TimePoint> busy_since_;  // Of the chore under way.
  bool look_wanted_ = false;
  bool heard_ = false;  // A chore has ended since nothing was last owed.
  std::string credentials_;
  size_t refused_logins_ = 0;
  Backoff backoff_{remote::kFirstRetry, remote::kLongestRetry};
  std::string_view secret_note_;
  Leftovers leftovers_;
  std::function<void()> give_back_;
  Client client_;
  Chores chores_;
  Timer timer_;
};

}  // namespace

std::unique_ptr<Source> OpenSource(const Connections& connections, const Options& options,
                                   const Limits& limits, Source::OnChange on_change) {
  return std::make_unique<VaultSource>(connections, options, limits, std::move(on_change));
}

}  // namespace hotconf::vault
