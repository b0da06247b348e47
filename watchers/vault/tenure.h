// The life of one Vault source's token and secret, as a value and pure functions: facts go in, and
// what is owed comes out. Any thread.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf::vault {

using TimePoint = std::chrono::steady_clock::time_point;
inline constexpr TimePoint kNever = TimePoint::max();

// Of those that are due, the first comes first: a new lease should be of the newest token.
enum class Chore {
  kLogIn,
  kRenewToken,
  kRenewLease,
  kFetch,    // Reads the secret, which may issue one.
  kInspect,  // Asks whether an issued secret still stands, and issues nothing.
};

// What Vault says of a token, a lease or a certificate.
struct Grant {
  std::optional<Duration> left;  // Nothing if it has no end.
  Duration full{};               // What it had at first, if that was more.
  bool renewable = false;
};

struct Term {
  Duration full{};    // What each renewal asks for.
  Duration margin{};  // How long before its end its successor is due.
  TimePoint began;
  TimePoint ends = kNever;
  TimePoint renew_at = kNever;
};

struct Token {
  std::string text;
  bool inspectable = true;  // Its policies let it look itself up.
};

// Each event tells of a request that was sent at the time given to Apply(), so that no term is
// taken to be longer than it is.
struct LoggedIn {
  Token token;
  Grant grant;
};
struct Fetched {
  bool issued = false;   // Reading it again would make another.
  std::string lease_id;  // Empty if it has no lease, and so outlives its token.
  Grant grant;           // Of one that is not issued: until Vault itself changes it.
};
struct Renewed {
  Chore chore;
  std::optional<Duration> left;  // Nothing if it was refused.
};
struct Inspected {
  std::optional<Duration> left;  // Of the lease, if Vault told. Zero if that is gone.
};
struct Failed {
  Chore chore;
  Error error;
  enum class Cause { kOther, kTokenDead, kLoginRefused } cause = Cause::kOther;
  Duration pause{};  // From the request until the next try.
};
struct CredentialsChanged {};
struct LookWanted {};
using Event =
    std::variant<LoggedIn, Fetched, Renewed, Inspected, Failed, CredentialsChanged, LookWanted>;

struct Tenure {
  struct Settings {
    Duration interval{};
    bool logs_in = false;  // It can get a new token by itself, rather than from a file.
    double share = 0.4;    // Of a term, that is its margin. It differs across a fleet.
  };
  struct HeldToken {
    Token token;
    Term term;
    bool proven = false;    // Vault has taken it for something.
    bool outdated = false;  // Its file has changed.
  };
  struct HeldSecret {
    bool issued = false;
    std::string lease_id;
    Term term;
    bool orphaned = false;  // Its lease is of a token that is no longer renewed.
  };
  struct Setback {
    Error error;
    TimePoint retry_at;
  };

  Settings settings;
  std::optional<HeldToken> token;
  std::optional<HeldSecret> secret;
  TimePoint look_at;
  std::map<Chore, Setback> setbacks;  // Of chores that are still owed.
  bool superseded = false;            // Its secret is only kept alive, and never replaced.
};

void Apply(Tenure& tenure, const Event& event, TimePoint now);

struct Work {
  Chore chore = Chore::kLogIn;
  TimePoint at = kNever;
};
// What to do now, or else what comes soonest.
Work Next(const Tenure& tenure, TimePoint now);

bool SecretHasEnded(const Tenure& tenure, TimePoint now);
// Why the secret may not be current, or may not be replaced in time.
std::optional<Error> FaultOf(const Tenure& tenure, TimePoint now);
// The token is of a file, and nears an end that no renewal will move.
bool TokenRunsOut(const Tenure& tenure, TimePoint now);

}  // namespace hotconf::vault
