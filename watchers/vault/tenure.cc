#include "watchers/vault/tenure.h"

#include <algorithm>
#include <array>

namespace hotconf::vault {
namespace {

using std::chrono::seconds;

constexpr std::array kChores = {Chore::kLogIn, Chore::kRenewToken, Chore::kRenewLease,
                                Chore::kFetch, Chore::kInspect};
constexpr TimePoint kAtOnce = TimePoint::min();
// Vault counts in these. Nothing is replaced faster, however short its term.
constexpr Duration kTick = seconds(1);
// A program needs about this long to take a secret, so a short term gives up to half of itself.
constexpr Duration kTimeToDeliver = seconds(10);

// Renewals go on while they gain anything. One that is cut short needs no notice: it leaves the end
// where it was, and the successor is due by that.
void Extend(Term& term, Duration left, bool renewable, TimePoint now) {
  term.ends = now + left;
  term.renew_at = renewable && left > kTick ? now + left / 3 : kNever;
}

Term TermOf(const Grant& grant, double share, TimePoint now) {
  if (!grant.left) return {.began = now};
  const Duration full = std::max(grant.full, *grant.left);
  Term term{.full = full,
            .margin = std::max(std::chrono::duration_cast<Duration>(full * share),
                               std::min(full / 2, kTimeToDeliver)),
            .began = now};
  Extend(term, *grant.left, grant.renewable, now);
  // What was found half spent is renewed before anything is made to depend on it.
  if (grant.renewable) term.renew_at = std::min(term.renew_at, term.ends - full * 2 / 3);
  return term;
}

TimePoint SuccessorAt(const Term& term) {
  return term.ends == kNever ? kNever : std::max(term.ends - term.margin, term.began + kTick);
}

bool ProlongsLease(const Tenure& tenure, Chore chore) {
  return chore != Chore::kLogIn && chore != Chore::kFetch && tenure.secret &&
         !tenure.secret->lease_id.empty() && !tenure.secret->orphaned;
}

TimePoint DueAt(const Tenure& tenure, Chore chore) {
  if (tenure.superseded && !ProlongsLease(tenure, chore)) return kNever;
  if (!tenure.token) return chore == Chore::kLogIn ? kAtOnce : kNever;
  const auto& secret = tenure.secret;
  const bool issued = secret && secret->issued;
  switch (chore) {
    case Chore::kLogIn:
      if (tenure.token->outdated) return kAtOnce;
      return tenure.settings.logs_in ? SuccessorAt(tenure.token->term) : kNever;
    case Chore::kRenewToken:
      return tenure.token->term.renew_at;
    case Chore::kRenewLease:
      return issued && !secret->orphaned ? secret->term.renew_at : kNever;
    case Chore::kFetch:
      if (!issued) return tenure.look_at;
      return secret->orphaned ? kAtOnce : SuccessorAt(secret->term);
    case Chore::kInspect:
      return issued && !secret->orphaned ? tenure.look_at : kNever;
  }
  return kNever;
}

class Applier {
 public:
  Applier(Tenure& tenure, TimePoint now) : tenure_(tenure), now_(now) {}

  void operator()(const LoggedIn& login) {
    if (!tenure_.token || tenure_.token->token.text != login.token.text) Orphan();
    tenure_.token = {login.token, TermOf(login.grant, tenure_.settings.share, now_)};
    tenure_.setbacks.clear();
    tenure_.look_at = now_;  // Its rights may differ.
  }

  void operator()(const Fetched& fetched) {
    tenure_.secret = {fetched.issued, fetched.lease_id,
                      TermOf(fetched.grant, tenure_.settings.share, now_)};
    Looked(Chore::kFetch);
    if (!fetched.issued && fetched.grant.left) {
      tenure_.look_at = std::min(tenure_.look_at, now_ + *fetched.grant.left + kTick);
    }
  }

  void operator()(const Renewed& renewal) {
    Term& term = renewal.chore == Chore::kRenewToken ? tenure_.token.value().term
                                                     : tenure_.secret.value().term;
    if (renewal.left) {
      Extend(term, *renewal.left, /*renewable=*/true, now_);
    } else {
      term.renew_at = kNever;
      tenure_.look_at = now_;  // It may have been revoked.
    }
    if (renewal.chore == Chore::kRenewToken) LookWhenTokenEnds();
    tenure_.setbacks.erase(renewal.chore);
  }

  void operator()(const Inspected& inspection) {
    Term& term = tenure_.secret.value().term;
    if (inspection.left == Duration::zero()) {
      term.ends = std::min(term.ends, now_);
      Orphan();
    } else if (inspection.left) {
      term.ends = std::min(term.ends, now_ + *inspection.left + kTick);
    }
    Looked(Chore::kInspect);
  }

  void operator()(const Failed& failure) {
    const Tenure::Setback setback{failure.error, now_ + failure.pause};
    if (failure.cause != Failed::Cause::kTokenDead) {
      tenure_.setbacks[failure.chore] = setback;
      return;
    }
    // A token that had worked is replaced without ado. One that never did would only be again.
    if (!tenure_.token.value().proven) tenure_.setbacks[Chore::kLogIn] = setback;
    if (leased() && !tenure_.secret->orphaned) {
      tenure_.secret->term.ends = std::min(tenure_.secret->term.ends, now_);
    }
    Orphan();
    tenure_.token.reset();
  }

  void operator()(CredentialsChanged /*event*/) {
    if (tenure_.token && !tenure_.settings.logs_in) tenure_.token->outdated = true;
    if (tenure_.setbacks.contains(Chore::kLogIn)) tenure_.setbacks[Chore::kLogIn].retry_at = now_;
  }

  void operator()(LookWanted /*event*/) {
    tenure_.look_at = std::min(tenure_.look_at, now_);
    for (auto& [chore, setback] : tenure_.setbacks) setback.retry_at = now_;
  }

 private:
  bool leased() const { return tenure_.secret && !tenure_.secret->lease_id.empty(); }

  void Orphan() {
    if (leased()) tenure_.secret->orphaned = true;
  }

  void Looked(Chore chore) {
    tenure_.token.value().proven = true;
    tenure_.setbacks.erase(chore);
    tenure_.look_at = now_ + tenure_.settings.interval;
    LookWhenTokenEnds();
  }

  // Only Vault can say that a token has ended, since others may renew it too.
  void LookWhenTokenEnds() {
    const Term& term = tenure_.token.value().term;
    if (term.renew_at == kNever && term.ends != kNever && term.ends + kTick > now_) {
      tenure_.look_at = std::min(tenure_.look_at, term.ends + kTick);
    }
  }

  Tenure& tenure_;
  const TimePoint now_;
};

}  // namespace

void Apply(Tenure& tenure, const Event& event, TimePoint now) {
  std::visit(Applier(tenure, now), event);
  std::erase_if(tenure.setbacks,
                [&](const auto& setback) { return DueAt(tenure, setback.first) > now; });
}

Work Next(const Tenure& tenure, TimePoint now) {
  Work soonest;
  for (const Chore chore : kChores) {
    TimePoint at = DueAt(tenure, chore);
    if (const auto setback = tenure.setbacks.find(chore); setback != tenure.setbacks.end()) {
      at = std::max(at, setback->second.retry_at);
    }
    if (at <= now) return {chore, now};
    if (at < soonest.at) soonest = {chore, at};
  }
  return soonest;
}

bool SecretHasEnded(const Tenure& tenure, TimePoint now) {
  return tenure.secret && tenure.secret->issued && tenure.secret->term.ends <= now;
}

std::optional<Error> FaultOf(const Tenure& tenure, TimePoint now) {
  if (tenure.setbacks.empty()) return std::nullopt;
  Error fault = tenure.setbacks.begin()->second.error;
  if (SecretHasEnded(tenure, now)) {
    fault.message = "its secret has ended, and is not yet replaced: " + fault.message;
  }
  return fault;
}

bool TokenRunsOut(const Tenure& tenure, TimePoint now) {
  if (tenure.settings.logs_in || !tenure.token) return false;
  const Term& term = tenure.token->term;
  return now >= SuccessorAt(term) && now < term.renew_at && now < term.ends;
}

}  // namespace hotconf::vault
