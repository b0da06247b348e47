#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/outputs/delivery/delivery.h"
#include "agent/roles/outputs/role/catalog.h"
#include "agent/roles/outputs/role/child_link.h"
#include "agent/roles/outputs/role/folder_writer.h"
#include "agent/roles/outputs/role/program_link.h"
#include "agent/roles/outputs/role/record_file.h"
#include "agent/roles/outputs/role/standings.h"
#include "base/core/lifetime.h"
#include "base/loop/timer.h"

namespace hotconf::outputs {

// The records of an agent's outputs. They outlast an output whose settings change, and with a state
// folder, the process.
struct SharedRecords {
  Records records;
  std::optional<RecordFile> file;
  bool handed_over = false;  // An output has left its record here, which may not be on disk yet.
  std::map<std::string, IssuedObjects> issued;  // By output: what its program had when it left.
};

// Drives one delivery: passes it each fact, and starts the jobs that it asks for. It decides
// nothing. Loop thread only.
class Output {
 public:
  // `host` and `shared` must outlive it. `changed` is for all that the const methods report.
  Output(const Host& host, SettingsPtr settings, SharedRecords& shared,
         std::function<void()> changed);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  // Leaves its record for a successor.
  ~Output();

  void OnSnapshot(const SnapshotPtr& snapshot);
  void OnSources(const SourceFacts& facts);
  // Tries again whatever was refused, undone or given up on.
  void Retry() { Handle(delivery::Retry{}); }
  // Starts no more calls or changes.
  void Stop() { Handle(delivery::Stop{}); }

  const Settings& settings() const { return *settings_; }
  OutputStatus status() const;
  bool busy() const { return Busy(delivery_); }
  // Whether the newest value of `key` belongs in its files, and is not known to be there.
  bool Lacks(const std::string& key) const;
  void AddIssuedInUse(IssuedObjects& objects) const;
  const Standings& standings() const { return standings_; }
  // Beside those of its status: a record that is not in its folder, or a secret that nobody renews.
  Errors OtherProblems() const;

 private:
  void Handle(delivery::Event event);
  void Drain();
  bool ReadsDivergedFiles() const;
  void Offer();
  void TellChildOf(const delivery::Offer& offer);
  void OnObstacle();
  StandingFacts FactsForStandings() const;
  void Start(const delivery::Job& job);
  void Look(const FolderWriter::Done& done);
  delivery::Looked Load(const FolderWriter::Survey& survey);
  void Save(const std::function<void()>& done);
  void Release(const FolderWriter::Done& done);
  void Report(const delivery::Notice& notice);

  const Host& host_;
  const SettingsPtr settings_;
  const Logger logger_;
  SharedRecords& shared_;
  const std::function<void()> changed_;
  delivery::Delivery delivery_;
  std::deque<delivery::Event> events_;
  bool draining_ = false;
  Timer timer_;

  SnapshotPtr snapshot_;
  SourceFacts sources_;
  Catalog catalog_;
  IssuedObjects issued_before_;  // What its predecessor gave, of which the folder does not tell.
  bool obstacle_met_ = false;    // That of the newest offer.
  bool closed_ = false;          // The live files are less open than their content says.
  Standings standings_{settings_->taken};
  OutputStatus::Counts counts_;
  std::optional<FolderWriter> folder_;
  std::optional<RecordFile> own_record_;  // Without a state folder.
  std::optional<ChildLink> child_;        // Under `hotconf exec`.
  bool first_release_asked_ = false;
  ProgramLink program_;
  Lifetime lifetime_;
};

}  // namespace hotconf::outputs
