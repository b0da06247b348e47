#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/roles/action/caller.h"
#include "agent/roles/action/verifier.h"
#include "agent/roles/outputs/role/content.h"
#include "agent/roles/outputs/role/record.h"

namespace hotconf::outputs {

// Decides what `verify` says about content. A change is on trial only if the program was healthy
// before it. One that fails its trial is marked undone in the record, if there is something to go
// back to. Any other failure is only an error, and probing goes on. Loop thread only.
class Prover {
 public:
  struct Hooks {
    std::function<void(const Version&)> verified;  // There is a new fallback().
    std::function<void(const Version&, const std::string& why)> convicted;
    std::function<void()> changed;
  };

  // How far the program has got with the version in place.
  enum class Progress { kUntold, kTried, kDelivered };

  // `options` and `record` must outlive it.
  Prover(const notify::Means& means, const notify::VerifyOptions& options, bool can_restore,
         Record& record, Hooks hooks);

  // The fallback that an earlier run left.
  void Adopt(Version kept);
  // Learns how the program is before `next` replaces `delivered`, then calls `go`, maybe at once.
  void Prepare(const Version& next, const std::optional<Version>& delivered,
               const notify::Occasion& occasion, const std::function<void()>& go);
  void OnPlaced(const Version& live, bool changed);
  // Starts probing, once the program has been told.
  void Pump(Progress progress, const notify::Occasion& occasion);

  // The last version to pass, where its files are at hand.
  const std::optional<Version>& fallback() const { return fallback_; }
  // Whether the version in place has passed.
  bool proven() const { return stage_ == Stage::kProven; }
  // Why the program is not healthy with it. Empty if it may be.
  const std::string& error() const { return error_; }

 private:
  enum class Stage {
    kOwed,
    kEarly,  // Probing while a call still fails: the content can be convicted, but not cleared.
    kProbing,
    kProven,
  };

  void Probe(const notify::Occasion& occasion);
  void Judge(const Result<void>& result, const notify::Occasion& occasion);
  void Accept(const Version& version);

  const bool can_restore_;
  Record& record_;
  const Hooks hooks_;
  Version live_;
  std::optional<Version> fallback_;
  std::optional<bool> healthy_before_;  // The version that is on its way.
  Stage stage_ = Stage::kOwed;
  std::string error_;
  notify::Caller baseline_;
  notify::Verifier verifier_;
};

}  // namespace hotconf::outputs
