#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "agent/roles/static_pods/manifests/recipe.h"
#include "agent/roles/static_pods/role/component_status.h"
#include "agent/roles/static_pods/role/ledger.h"
#include "agent/roles/static_pods/role/options.h"

namespace hotconf::staticpods {

// What one component is to be.
struct Goal {
  manifests::Recipe recipe;
  std::string salt;
  bool secret = false;
  bool allow_unverified = false;

  // Names it in the Lease. It does not cover the base, so it is the same on every node.
  std::string Digest() const;
};

// One component's manifest and its ledger. The ledger is stored first and the manifest is replaced
// by one rename, so after a crash anywhere the next Settle() can tell how far a change came. Every
// call blocks; one thread at a time.
class Slot {
 public:
  Slot(std::string component, const Options& options, const std::filesystem::path& state_folder);

  // Reads the manifest. Finishes or undoes a write that was cut short, adopts what someone else
  // wrote as the new base, and ends a trial whose edit was taken back. `goal` is null until there
  // is a configuration.
  void Settle(const Goal* goal);
  // How the last Settle() left things, and what went wrong in it. Writes nothing.
  ComponentStatus Look(const Goal* goal) const;

  // Writes what `goal` gives, if that differs. During a trial, the way back stays what it was.
  Result<void> Begin(const Goal& goal, bool ill);
  // These two end the write that `serial` names, and do nothing if there has been another.
  Result<void> Confirm(uint64_t serial);
  // Puts the previous manifest back. The digest of `failure` is filled in. If the trial began ill,
  // it is recorded as inconclusive instead.
  Result<void> Fail(uint64_t serial, std::optional<halt::Halt> failure);
  Result<void> ForgetFailure();
  Result<void> ForgetInconclusive();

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
  Result<void> Follow(const Goal& goal);
  void Compare(const Goal& goal, ComponentStatus& status) const;
  void ReportRivals(ComponentStatus& status) const;
  std::optional<Json> Parsed(const Manifest& text) const;
  bool Same(const Manifest& a, const Manifest& b) const;
  std::vector<Probe> TrialProbes(const Manifest& next, const Manifest& previous) const;
  std::filesystem::path StateFile(std::string_view suffix) const;

  std::string component_;
  Options options_;
  std::filesystem::path state_folder_;
  std::filesystem::path file_;
  bool loaded_ = false;
  std::optional<Error> fault_;  // Of the last Settle().
  Ledger ledger_;
  std::string stored_;  // The ledger as it is on the disk.
  uint64_t serial_ = 1;
};

}  // namespace hotconf::staticpods
