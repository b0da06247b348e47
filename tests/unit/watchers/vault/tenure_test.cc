#include "watchers/vault/tenure.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace hotconf::vault {
namespace {

using namespace std::chrono_literals;

constexpr TimePoint kStart{1000h};
constexpr Duration kPause = 1s;

struct Lifetimes {
  Duration ttl;
  Duration max_ttl;
};

// A token or a lease, as the server has it.
struct Issued {
  Issued() = default;
  Issued(const Lifetimes& lives, TimePoint now) : ends(now + lives.ttl), cap(now + lives.max_ttl) {}

  Duration Renew(Duration increment, TimePoint now) {
    ends = std::min(now + increment, cap);
    return std::chrono::floor<std::chrono::seconds>(ends - now);
  }

  TimePoint ends;
  TimePoint cap;
};

// A Vault with a login and a leased secret, and a source that does what its Tenure says.
class World {
 public:
  World(Lifetimes tokens, Lifetimes leases) : tokens_(tokens), leases_(leases) {}

  void RunFor(Duration span) {
    const TimePoint until = now + span;
    for (Work work = Next(tenure, now); work.at <= until; work = Next(tenure, now)) {
      ASSERT_LT(++requests, 1'000'000) << "it spins";
      now = work.at;
      Apply(tenure, Answer(work.chore), now);
    }
    now = until;
  }

  void RevokeToken() { token_.ends = now; }
  void RevokeLease() { lease_.ends = now; }
  // How much longer the credentials that the program has would work.
  Duration left() const {
    return std::min(lease_.ends, lease_of_ == logins ? token_.ends : former_token_ends_) - now;
  }

  Tenure tenure{.settings = {.interval = 1min, .logs_in = true}};
  TimePoint now = kStart;
  bool sealed = false;
  bool refuses_logins = false;
  int requests = 0;
  int logins = 0;
  int issues = 0;
  Duration least_overlap = Duration::max();

 private:
  Event Answer(Chore chore) {
    if (sealed || (refuses_logins && chore == Chore::kLogIn)) {
      return Failed{.chore = chore, .error = {"refused"}, .pause = kPause};
    }
    if (chore == Chore::kLogIn) {
      if (lease_of_ == logins) former_token_ends_ = token_.ends;
      token_ = {tokens_, now};
      return LoggedIn{{std::to_string(++logins)}, {.left = tokens_.ttl, .renewable = true}};
    }
    if (token_.ends <= now) return Failed{chore, {"dead"}, Failed::Cause::kTokenDead, kPause};
    if (chore == Chore::kRenewToken) {
      return Renewed{chore, token_.Renew(tenure.token->term.full, now)};
    }
    if (chore == Chore::kFetch) {
      if (++issues > 1) least_overlap = std::min(least_overlap, left());
      lease_ = {leases_, now};
      lease_of_ = logins;
      return Fetched{true, "lease", {.left = leases_.ttl, .renewable = true}};
    }
    if (chore == Chore::kInspect) return Inspected{left() > 0s ? lease_.ends - now : 0s};
    if (left() <= 0s) return Renewed{chore};
    return Renewed{chore, lease_.Renew(tenure.secret->term.full, now)};
  }

  const Lifetimes tokens_;
  const Lifetimes leases_;
  Issued token_;
  Issued lease_;
  int lease_of_ = 0;
  TimePoint former_token_ends_;
};

TEST(Tenure, ASuccessorComesInTimeAndNoSoonerWhateverTheLifetimes) {
  const Lifetimes choices[] = {{10s, 10s}, {10s, 25s}, {30s, 1h}, {1h, 1h}, {1h, 24h}, {20min, 1h}};
  for (const Lifetimes& tokens : choices) {
    for (const Lifetimes& leases : choices) {
      World world(tokens, leases);
      const Duration shortest = std::min(tokens.max_ttl, leases.max_ttl);
      world.RunFor(20 * shortest);
      EXPECT_GE(world.least_overlap, std::min(tokens.ttl, leases.ttl) / 3);
      EXPECT_GE(world.issues, 20);
      EXPECT_LE(world.issues, 81);
      EXPECT_FALSE(FaultOf(world.tenure, world.now));
    }
  }
}

TEST(Tenure, LookingAgainIssuesNothing) {
  World world({1h, 24h}, {1h, 24h});
  for (int i = 0; i < 100; ++i) {
    Apply(world.tenure, LookWanted(), world.now);
    Apply(world.tenure, CredentialsChanged(), world.now);
    world.RunFor(1min);
  }
  EXPECT_EQ(world.logins, 1);
  EXPECT_EQ(world.issues, 1);
}

TEST(Tenure, AnOutageIsAFaultAndSaysWhenTheSecretHasEnded) {
  World world({1h, 24h}, {10min, 24h});
  world.RunFor(1s);
  world.sealed = true;
  world.RunFor(2min);
  EXPECT_EQ(FaultOf(world.tenure, world.now).value().message, "refused");
  world.sealed = false;
  world.RunFor(kPause);
  EXPECT_FALSE(FaultOf(world.tenure, world.now));
  EXPECT_EQ(world.issues, 1);

  world.sealed = true;
  world.RunFor(11min);
  EXPECT_TRUE(FaultOf(world.tenure, world.now).value().message.starts_with("its secret has ended"));
}

TEST(Tenure, ALoginThatFailsCostsNothingUntilTheTokenEnds) {
  World world({1h, 1h}, {1min, 5min});
  world.RunFor(1s);
  world.refuses_logins = true;
  world.RunFor(59min);
  EXPECT_GT(world.least_overlap, 0s);
  EXPECT_GT(world.left(), 0s);
  EXPECT_TRUE(FaultOf(world.tenure, world.now));
}

TEST(Tenure, ATokenOfAFileThatRunsOutIsNoticedBeforeAndAtItsEnd) {
  Tenure tenure{.settings = {.interval = 24h}};
  Apply(tenure, LoggedIn{{"token"}, {.left = 1h}}, kStart);
  Apply(tenure, Fetched(), kStart);
  EXPECT_FALSE(TokenRunsOut(tenure, kStart + 30min));
  EXPECT_TRUE(TokenRunsOut(tenure, kStart + 40min));
  EXPECT_EQ(Next(tenure, kStart).at, kStart + 1h + 1s);
}

TEST(Tenure, ANewTokenReplacesALeaseButNotACertificate) {
  for (const std::string lease_id : {"lease", ""}) {
    Tenure tenure{.settings = {.interval = 1min}};
    Apply(tenure, LoggedIn{{"first"}}, kStart);
    Apply(tenure, Fetched{true, lease_id, {.left = 1h}}, kStart);
    Apply(tenure, CredentialsChanged(), kStart);
    EXPECT_EQ(Next(tenure, kStart).chore, Chore::kLogIn);
    Apply(tenure, LoggedIn{{"second"}}, kStart);
    EXPECT_EQ(Next(tenure, kStart).chore, lease_id.empty() ? Chore::kInspect : Chore::kFetch);
  }
}

TEST(Tenure, ASupersededLeaseLastsToItsMaximumAndNothingIsIssuedForIt) {
  World world({5min, 2h}, {2min, 1h});
  world.RunFor(1s);
  world.tenure.superseded = true;
  world.RunFor(59min);
  EXPECT_GT(world.left(), 0s);
  EXPECT_FALSE(SecretHasEnded(world.tenure, world.now));
  world.RunFor(3min);
  EXPECT_TRUE(SecretHasEnded(world.tenure, world.now));
  EXPECT_EQ(Next(world.tenure, world.now).at, kNever);
  EXPECT_EQ(world.logins, 1);
  EXPECT_EQ(world.issues, 1);
}

TEST(Tenure, AnyHistoryOfFaultsEndsInWorkingCredentials) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::minstd_rand random(seed);
    World world({5min, 20min}, {2min, 7min});
    for (int step = 0; step < 20; ++step) {
      world.sealed = random() % 4 == 0;
      world.refuses_logins = random() % 4 == 0;
      if (random() % 5 == 0) world.RevokeToken();
      if (random() % 5 == 0) world.RevokeLease();
      if (random() % 5 == 0) Apply(world.tenure, LookWanted(), world.now);
      world.RunFor(std::chrono::seconds(random() % 300));
    }
    world.sealed = world.refuses_logins = false;
    world.RunFor(1min + kPause);
    ASSERT_GT(world.left(), 0s);
    ASSERT_FALSE(FaultOf(world.tenure, world.now));
  }
}

}  // namespace
}  // namespace hotconf::vault
