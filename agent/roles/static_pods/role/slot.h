#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "agent/roles/static_pods/manifests/recipe.h"
#include "agent/roles/static_pods/role/health_watch.h"
#include "agent/roles/static_pods/role/ledger.h"
#include "agent/roles/static_pods/role/options.h"

namespace hotconf::staticpods {

// What one component is to be.
struct Goal {
  manifests::Recipe recipe;
  std::string salt;
  bool secret = false;

  // Names it in the Lease. It does not cover the base, so it is the same on every node.
  std::string Digest() const;
};

// How one component stands.
struct Outlook {
  struct Pending {
    uint64_t serial = 0;  // New with each write.
    bool restoring = false;
    Expectation expected;
  };

  std::string component;
  std::string digest;  // Of the goal; empty if there is none yet.
  bool exists = false;
  bool differs = false;  // Begin() would write.
  bool refused = false;  // The goal gives no valid pod on this base.
  std::optional<Pending> pending;
  std::optional<halt::Halt> failure;
  Errors problems;  // With any, `differs` is false.
  Errors notes;
};

// One component's manifest and its ledger. The ledger is stored first and the manifest is replaced
// by one rename, so after a crash anywhere the next Look() can tell how far a change came. Every
// call blocks; one thread at a time.
class Slot {
 public:
  Slot(std::string component, const Options& options, const std::filesystem::path& state_folder);

  // Reads the manifest. Finishes or undoes a write that was cut short, and adopts what someone else
  // wrote as the new base. `goal` is null until there is a configuration.
  Outlook Look(const Goal* goal);

  // Writes what `goal` gives, if that differs. During a trial, the way back stays what it was.
  Result<void> Begin(const Goal& goal);
  // These two end the write that `serial` names, and do nothing if there has been another.
  Result<void> Confirm(uint64_t serial);
  // Puts the previous manifest back. The digest of `failure` is filled in.
  Result<void> Fail(uint64_t serial, halt::Halt failure);
  Result<void> ForgetFailure();

 private:
  // The manifest that a goal gives.
  struct Draft {
    Manifest text;
    manifests::Rendered rendered;
  };

  Result<void> Load();
  Result<void> Save();
  Result<void> Reconcile();
  Result<void> Adopt(const Manifest& found);
  Result<void> Restore();
  Result<void> Write();
  Draft MakeDraft(const Goal& goal) const;
  void Compare(const Goal& goal, Outlook& outlook);
  void ReportRivals(Outlook& outlook) const;
  std::optional<Json> Parsed(const Manifest& text) const;
  bool Same(const Manifest& a, const Manifest& b) const;
  std::vector<Probe> TrialProbes(const Manifest& next, const Manifest& previous) const;
  std::filesystem::path StateFile(std::string_view suffix) const;

  std::string component_;
  Options options_;
  std::filesystem::path state_folder_;
  std::filesystem::path file_;
  bool loaded_ = false;
  Ledger ledger_;
  std::string stored_;  // The ledger as it is on the disk.
  uint64_t serial_ = 1;
};

}  // namespace hotconf::staticpods
