// Drives the real delivery against the model, in the place of the driver, and holds all that it
// says and does against what has really happened.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "agent/roles/outputs/delivery/delivery.h"
#include "model.h"

namespace hotconf::delivery::model {

// Each means something in any state, so that a history can be cut down.
struct Step {
  enum class Kind {
    kWork,  // A job takes effect, or its result comes back.
    kFailJob,
    kWait,
    kEdit,
    kEditPort,
    kRevert,
    kRollback,
    kReload,
    kEditAgentFile,
    kCrash,
    kStop,
    kDamage,
    kProgramActs,
    kProgramDies,
    kProgramStarts,
    kProgramDeaf,
    kEditWatched,
    kRewriteWatched,  // It is not whole until the next step that is no work, wait or edit.
  };

  Kind kind = Kind::kWork;
  uint32_t choice = 0;
};

class Simulation {
 public:
  // `trace` keeps an account of what happens, for a failure's report.
  Simulation(uint32_t seed, bool trace);

  // Takes the steps, and then lets all come to rest. Returns the first thing that was untrue.
  std::optional<std::string> Run(const std::vector<Step>& steps);
  const std::string& trace() const { return trace_; }

 private:
  using Result = Finished::Result;
  struct Pending {
    Job job;
    Record record;  // As it was when a save began.
    std::optional<Result> result;
  };
  // What has really happened to one target.
  struct Heard {
    bool current = false;  // It has accepted a call since the files last changed.
    bool excused = true;   // There is a reason to call it.
  };

  // simulation.cc: the world.
  void Take(const Step& step);
  void Crash(uint32_t choice);
  void Start(std::optional<Record> in_memory);
  void End();
  void SetSource(Content content, bool rollback);
  void EditWatched(Watched watched);
  void BeginRewrite(Watched meanwhile);
  void EndRewrite();
  void MakeOffer();
  void Tell(const Event& event);
  void Plan();
  void Work(uint32_t choice, bool fail);
  bool RunCheck(const Job& job, const Content& content);
  Result Perform(const Pending& pending);
  Result Fail(const Job& job, uint32_t choice);
  Result Look() const;
  Result Call(const Job& job);
  void Place(Content content);
  void KillProgram();
  void StartProgram();
  void ComeToRest();
  Version VersionOf(const Content& content) const;
  Content ContentOf(const Version& version) const;
  Content Wanted() const { return {source_.text, setup_.restart ? source_.port : held_port_}; }
  bool WatchedIsWanted() const { return disk_.watched == wanted_watched_; }
  bool IsSignal(size_t target) const { return setup_.signal && target == 0; }

  // oracle.cc: the truth.
  void CheckStart(const Job& job);
  void CheckNotice(const Notice& notice);
  void CheckStatus();
  void CheckEvidence(const OutputStatus& status);
  void CheckDelivered();
  void CheckRest();
  void Require(bool holds, const char* what);
  void Note(const std::string& line);

  Setup setup_;
  Disk disk_;
  Program program_;
  std::vector<Content> history_;
  Content source_;
  Watched wanted_watched_ = Watched::kFirst;  // As it is in force.
  bool watched_was_invalid_ = false;  // Under a rollback, hotconf does not hear of each edit of it.
  std::optional<TimePoint> rewriting_since_;
  bool rollback_ = false;
  int held_port_ = 0;  // The engine's, until it is released.
  uint64_t generation_ = 1;
  TimePoint now_ = TimePoint() + std::chrono::hours(1);

  std::optional<Delivery> delivery_;
  std::optional<Record> in_memory_;
  std::vector<Pending> pending_;
  std::optional<TimePoint> wake_;

  std::vector<Heard> heard_;
  Content committed_;                             // What the program was last meant to have.
  std::set<std::pair<Content, Watched>> passed_;  // By the check, in place.
  std::set<Content> turned_out_;  // Taken out for being bad, and not asked for since.
  std::set<Content> failed_staged_;
  std::set<Content> withdrawn_;
  std::set<Content>
      way_back_;  // The last to be delivered under `verify`, and those verified since.
  bool unseen_damage_ = false;
  bool blind_ = false;  // The files changed when hotconf had no means to know.
  bool port_unknowable_ = true;
  bool restart_excused_ = false;
  bool probe_passed_ = false;
  bool mark_seen_ = false;
  bool probe_failed_ = false;
  bool ever_delivered_ = false;
  Content last_delivered_;
  int effects_ = 0;  // Swaps, calls and restarts.

  const bool tracing_;
  std::string trace_;
  std::optional<std::string> fault_;
};

}  // namespace hotconf::delivery::model
