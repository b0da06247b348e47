#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "agent/role/role.h"
#include "agent/roles/action/caller.h"
#include "agent/roles/outputs/folder/folder.h"
#include "agent/roles/outputs/folder/folder_watch.h"
#include "agent/roles/outputs/role/content.h"
#include "agent/roles/outputs/role/settings.h"
#include "base/loop/timer.h"
#include "base/loop/worker.h"

namespace hotconf::outputs {

// Gets a version into an output's folder and keeps it there: stage, check, swap, and repair. One
// version is on its way at a time, and the newest goes next. Faults are retried for ever. Without a
// folder it only checks. Loop thread only.
class Placer {
 public:
  // Any of them may call Want().
  struct Hooks {
    // Once, before anything is placed.
    std::function<void(const folder::Folder::Found&)> surveyed;
    // New content has passed the check, and waits for `go`.
    std::function<void(const Version&, std::function<void()> go)> approaching;
    // live() is new, if only in its generation. `rewritten` if any file had to change.
    std::function<void(bool rewritten)> placed;
    // The check failed. The owner must now want something else, or nothing.
    std::function<void(const Version&, const std::string& why)> refused;
    // error() has changed.
    std::function<void()> changed;
  };

  // `settings` must outlive it.
  Placer(const Host& host, const Settings& settings, Logger logger, Hooks hooks);
  Placer(const Placer&) = delete;
  Placer& operator=(const Placer&) = delete;
  // Waits for the disk, and leaves only what is in use.
  ~Placer();

  // `checked` if it passed the check some time before. May call `placed` at once.
  void Want(std::optional<Version> version, bool checked);
  // Reads every file in the folder and compares it with what is wanted, now.
  void Inspect();
  // Saves a copy of its files in the folder, for a later run's survey.
  void Keep(const ContentPtr& content);

  const std::optional<Version>& live() const { return live_; }
  // Empty if nothing is wrong.
  const std::string& error() const { return fault_.empty() ? keep_fault_ : fault_; }
  // For calls on this output's behalf. Good for as long as this lives.
  const notify::Means& means() const { return means_; }

 private:
  using StagedAt = std::optional<std::filesystem::path>;

  // As Inspect(), but believes a file whose stamp has not changed.
  void Glance();
  void Next();
  void Survey();
  void Stage(const Version& version, bool check);
  void Check(const Version& version, const StagedAt& staged);
  void Approach(const Version& version, bool staged);
  void Commit(const Version& version);
  void Place(const Version& version, bool rewritten);
  void Fail(const std::string& id, std::string why);
  void Discard();
  void SweepLater();

  const Settings& settings_;
  const Logger logger_;
  const Hooks hooks_;
  std::optional<Version> goal_;
  bool goal_checked_ = false;
  std::optional<Version> live_;
  bool surveyed_ = false;
  bool busy_ = false;
  bool in_doubt_ = false;   // The folder may not hold live_.
  bool reread_ = false;     // The next pass is for Inspect().
  bool disturbed_ = false;  // A swap failed, perhaps after readers could see part of it.
  std::string fault_;
  std::string failed_id_;  // What must wait for retry_.
  ContentPtr unkept_;
  std::string keep_fault_;
  Backoff backoff_;
  Timer retry_;
  Timer repair_soon_;
  Timer repair_anyway_;
  Timer sweep_;
  folder::FolderWatch watch_;
  std::optional<folder::Folder> folder_;  // Used on worker_ alone.
  Worker worker_;
  const notify::Means means_;
  std::optional<notify::Caller> check_;
};

}  // namespace hotconf::outputs
