#include "watchers/vault/chores.h"

#include <fmt/core.h>

#include <utility>

#include "watchers/vault/credentials.h"

namespace hotconf::vault {
namespace {

std::string_view Doing(Chore chore) {
  switch (chore) {
    case Chore::kLogIn:
      return "cannot log in to";
    case Chore::kRenewToken:
      return "cannot renew its token at";
    case Chore::kRenewLease:
      return "cannot renew its lease at";
    case Chore::kFetch:
      return "cannot read it from";
    case Chore::kInspect:
      break;
  }
  return "cannot look it up at";
}

}  // namespace

Chores::Chores(Client& client, const Options& options, const Tenure& tenure, Done done)
    : client_(client), options_(options), tenure_(tenure), done_(std::move(done)) {}

void Chores::Start(Chore chore) {
  chore_ = chore;
  switch (chore) {
    case Chore::kLogIn:
      return LogIn();
    case Chore::kRenewToken:
      return Renew(RenewToken(tenure_.token.value().term.full));
    case Chore::kRenewLease:
      return Renew(RenewLease(tenure_.secret.value().lease_id, tenure_.secret->term.full));
    case Chore::kFetch:
      return Fetch();
    case Chore::kInspect:
      return Inspect();
  }
}

void Chores::LogIn() {
  const Result<std::string> credentials = ReadCredentials(options_.login);
  if (!credentials.ok()) return Fail(credentials.error());
  if (options_.login.method == Login::Method::kTokenFile) return AdoptToken(*credentials);
  const Client::Request request{"auth/" + options_.login.mount + "/login", *credentials};
  client_.Send(request, "", [this](const Result<Answer>& answer) {
    if (!answer.ok()) return Fail(answer.error());
    if (answer->status == 400) return Fail(answer->refusal, Failed::Cause::kLoginRefused);
    if (!answer->ok()) return Fail(answer->refusal);
    const Result<LoggedIn> login = DecodeLogin(*answer);
    if (!login.ok()) return Fail(login.error());
    done_({*login});
  });
}

void Chores::AdoptToken(const std::string& text) {
  client_.Send(LookUpToken(), text, [this, text](const Result<Answer>& answer) {
    if (!answer.ok()) return Fail(answer.error());
    if (answer->status == 403 && !answer->token_invalid) {
      return done_({LoggedIn{.token = {text, /*inspectable=*/false}}});
    }
    if (!answer->ok()) return Fail(answer->refusal);
    const Result<Grant> grant = DecodeTokenLookup(*answer);
    if (!grant.ok()) return Fail(grant.error());
    done_({LoggedIn{{text}, *grant}});
  });
}

void Chores::Renew(const Client::Request& request) {
  Ask(request, [this](const Answer& answer) {
    if (answer.declined()) return done_({Renewed{chore_}});
    if (!answer.ok()) return Fail(answer.refusal);
    const Result<Duration> left = DecodeRenewal(answer);
    if (!left.ok()) return Fail(left.error());
    done_({Renewed{chore_, *left}});
  });
}

void Chores::Inspect() {
  const std::string& lease_id = tenure_.secret.value().lease_id;
  const bool leased = !lease_id.empty();
  Ask(leased ? LookUpLease(lease_id) : LookUpToken(), [this, leased](const Answer& answer) {
    if (answer.status == 403 || (answer.ok() && !leased)) return done_({Inspected()});
    if (answer.status == 400 && leased) return done_({Inspected{Duration::zero()}});
    if (!answer.ok()) return Fail(answer.refusal);
    const Result<Duration> left = DecodeLeaseLookup(answer);
    if (!left.ok()) return Fail(left.error());
    done_({Inspected{*left}});
  });
}

// The mount is asked for each time, since KV 1 can be upgraded in place.
void Chores::Fetch() {
  Ask({"sys/internal/ui/mounts/" + options_.path}, [this](const Answer& answer) {
    if (!answer.ok()) return Fail(answer.refusal);
    const Result<Mount> mount = DecodeMount(answer, options_.path);
    if (!mount.ok()) return Fail(mount.error());
    if (options_.data && mount->engine != Mount::Engine::kOther) {
      return Fail({"`data` would overwrite this key-value secret; leave it out"});
    }
    FetchFrom(*mount);
  });
}

void Chores::FetchFrom(const Mount& mount) {
  Ask({ApiPath(mount, options_.path), options_.data}, [this, mount](const Answer& answer) {
    if (!answer.ok() && answer.status != 404) return Fail(answer.refusal);
    const Result<Secret> secret = DecodeSecret(answer, mount, options_.data.has_value());
    if (!secret.ok()) return Fail(secret.error());
    done_({secret->fetched, mount, *secret});
  });
}

void Chores::Ask(const Client::Request& request, const OnAnswer& then) {
  client_.Send(request, token().text, [this, then](const Result<Answer>& answer) {
    if (!answer.ok()) return Fail(answer.error());
    if (answer->status != 403) return then(*answer);
    // A token that may not look itself up is judged by the one thing that it is for.
    if (answer->token_invalid || (!token().inspectable && chore_ == Chore::kFetch)) {
      return Fail(answer->refusal, Failed::Cause::kTokenDead);
    }
    if (!token().inspectable) return then(*answer);
    AskWhetherTokenLives(*answer, then);
  });
}

void Chores::AskWhetherTokenLives(const Answer& denial, const OnAnswer& if_so) {
  client_.Send(LookUpToken(), token().text, [this, denial, if_so](const Result<Answer>& answer) {
    if (!answer.ok()) return Fail(answer.error());
    if (answer->ok()) return if_so(denial);
    Fail(answer->refusal,
         answer->status == 403 ? Failed::Cause::kTokenDead : Failed::Cause::kOther);
  });
}

void Chores::Fail(const Error& error, Failed::Cause cause) {
  done_({Failed{
      chore_, {fmt::format("{} {}: {}", Doing(chore_), options_.address, error.message)}, cause}});
}

}  // namespace hotconf::vault
