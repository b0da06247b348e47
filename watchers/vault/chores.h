#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "watchers/vault/client.h"
#include "watchers/vault/tenure.h"

namespace hotconf::vault {

inline TimePoint Now() { return std::chrono::steady_clock::now(); }

// Does one chore at a time, and says what came of it. It decides nothing. Loop thread only.
class Chores {
 public:
  struct Outcome {
    Event event;  // A Failed has no pause yet.
    // With Fetched:
    Mount mount;
    Secret secret;
  };
  using Done = std::function<void(Outcome)>;

  // All but `done` must outlive it. `done` may run inside Start().
  Chores(Client& client, const Options& options, const Tenure& tenure, Done done);

  // `chore` is from Next().
  void Start(Chore chore);

 private:
  using OnAnswer = std::function<void(const Answer&)>;

  void LogIn();
  void AdoptToken(const std::string& text);
  void Renew(const Client::Request& request);
  void Inspect();
  void Fetch();
  void FetchFrom(const Mount& mount);

  // With the token. The chore fails here if there is no answer, or if the token is dead.
  void Ask(const Client::Request& request, const OnAnswer& then);
  void AskWhetherTokenLives(const Answer& denial, const OnAnswer& if_so);
  void Fail(const Error& error, Failed::Cause cause = Failed::Cause::kOther);
  const Token& token() const { return tenure_.token.value().token; }

  Client& client_;
  const Options& options_;
  const Tenure& tenure_;
  const Done done_;
  Chore chore_ = Chore::kLogIn;
};

}  // namespace hotconf::vault
