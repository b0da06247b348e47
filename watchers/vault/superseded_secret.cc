#include "watchers/vault/superseded_secret.h"

#include <utility>

#include "base/loop/timer.h"
#include "watchers/vault/chores.h"

namespace hotconf::vault {
namespace {

class SupersededSecret final : public Superseded {
 public:
  SupersededSecret(const Connections& connections, Options options, const Limits& limits,
                   Tenure tenure, std::string version)
      : options_(std::move(options)),
        version_(std::move(version)),
        tenure_(std::move(tenure)),
        client_(connections.loop, connections.http, options_, limits),
        chores_(client_, options_, tenure_,
                [this](Chores::Outcome outcome) { OnOutcome(outcome.event); }),
        timer_(connections.loop) {
    tenure_.superseded = true;
    Schedule();
  }

  const std::string& version() const override { return version_; }
  bool ended() const override { return SecretHasEnded(tenure_, Now()); }

 private:
  void Schedule() {
    const TimePoint now = Now();
    const Work work = Next(tenure_, now);
    if (work.at == kNever) return;
    timer_.Start(work.at - now, [this, chore = work.chore] {
      asked_ = Now();
      chores_.Start(chore);
    });
  }

  void OnOutcome(Event& event) {
    if (Failed* failure = std::get_if<Failed>(&event)) {
      failure->pause = Now() - asked_ + client_.TakeRetryAfter() + backoff_.Next();
    } else {
      backoff_.Reset();
    }
    Apply(tenure_, event, asked_);
    Schedule();
  }

  const Options options_;
  const std::string version_;
  Tenure tenure_;
  TimePoint asked_;
  Backoff backoff_{remote::kFirstRetry, remote::kLongestRetry};
  Client client_;
  Chores chores_;
  Timer timer_;
};

}  // namespace

std::unique_ptr<Superseded> Supersede(const Connections& connections, const Options& options,
                                      const Limits& limits, Tenure tenure, std::string version) {
  return std::make_unique<SupersededSecret>(connections, options, limits, std::move(tenure),
                                            std::move(version));
}

}  // namespace hotconf::vault
