// The reload engine: takes changes in, has them judged one at a time, and publishes. It borrows a
// loop and a log, installs no signal handler and serves nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "agent/engine/reload/announcer.h"
#include "agent/engine/reload/earlier_secrets.h"
#include "agent/engine/reload/journal.h"
#include "agent/engine/reload/own_keys_listener.h"
#include "agent/engine/reload/previewer.h"
#include "agent/engine/reload/reload_queue.h"
#include "agent/engine/reload/status.h"
#include "agent/engine/reload/verdict_input.h"
#include "agent/engine/state/state_keeper.h"
#include "config/local_failure.h"
#include "config/store.h"

namespace hotconf {

// Loop thread only, except for store(). A call to it, like a change in a source, only notes what is
// wanted; the work follows in a later turn of the loop. So no callback runs inside a call, and a
// callback may make any call. None may destroy it.
class Engine {
 public:
  using Done = ReloadRequest::Done;

  struct Options {
    StateDir* state = nullptr;  // Must outlive the engine. Without it, nothing is saved.
    // After each publication, which the history has by then. The generation may be as before.
    std::function<void(const SnapshotPtr&)> on_snapshot = [](const SnapshotPtr&) {};
    // Something that the const methods report may have changed.
    std::function<void()> on_status = [] {};
    // There is no valid configuration to start from. The engine goes on, in case one comes.
    std::function<void(const Errors&)> on_fatal = [](const Errors&) {};
    // For rollouts: what the outputs have found, and a call for them to try again.
    std::function<std::vector<OutputFinding>()> findings;
    std::function<void()> retry_outputs;
    // Adds what programs have, or are being given, whether or not that is in force.
    std::function<void(IssuedObjects&)> add_issued = [](IssuedObjects&) {};
  };

  Engine(Loop& loop, net::HttpClient& http, Log& log, EngineConfig config, Options options);

  // Reads every source again, whatever would otherwise put that off.
  void Reload(Done done);
  // The same with other sources and rules. Either they pass the verdict, `adopted` is called and
  // the snapshot follows, or the engine stays as it was and lets go of `config`.
  // For kTemplate the sources are as before, and are not read again.
  void Reconfigure(EngineConfig config, Replacement::Adopted adopted, Done done,
                   Trigger trigger = Trigger::kReload);
  // Records a reload that failed before it reached the engine.
  void RecordRejection(const Errors& errors, Trigger trigger = Trigger::kReload);
  // Pins an earlier generation in place of the sources, until Resume().
  void Rollback(uint64_t generation, Done done);
  void Resume(Done done);
  // Puts those held values in force, or all of them.
  void Release(Done done, std::optional<std::vector<OutputValue>> values = std::nullopt);
  // What Options::findings gives may have changed.
  void OnFindings() { sources_.WakeRollouts(); }
  // Adds it to the history.
  void ReportFailure(const LocalFailure& failure);
  // What would come of an edit. Has no effect.
  void Preview(const Proposal& proposal, Previewer::Done done);

  const SnapshotStore& store() const { return store_; }
  const History& history() const { return journal_.history(); }
  EngineStatus Status(StatusDetail detail = StatusDetail::kSummary) const;

 private:
  bool started() const { return store_.Current()->generation > 0; }
  SourceSet SourcesFor(const EngineConfig& config);
  void Restore(const SavedState& saved);
  void RestoreUnsavedPin(uint64_t generation);
  // By `config`, as it is about to come into force or already is.
  Secrecy SecrecyUnder(const EngineConfig& config) const;
  // Why a rollback cannot go on with `sources`, if so.
  std::optional<Error> PinObstacle(const SourceSet& sources) const;
  // From the process before this one. Reports those that it cannot keep.
  void TakeOverSecrets(const VerdictOutput& first);
  IssuedObjects IssuedInUse() const;
  void NoteAddresses(uint64_t generation);
  void UseCluster(const std::shared_ptr<kube::Client>& cluster);

  // A request's way, in order.
  void Wake();
  void Step();
  std::optional<ReloadRequest> NextRequest();
  void Begin(ReloadRequest request);
  Result<std::optional<Pin>> PinFor(const ReloadRequest& request) const;
  void Conclude(const std::optional<Pin>& pin, const Secrecy& secrecy, const VerdictOutput& result);
  void Adopt(const Replacement& replacement);
  void Publish(Trigger trigger, const VerdictOutput& result);
  void ReturnMemoryAfter(const VerdictOutput& result);
  void Save();
  void Answer(const ReloadRequest& request, Errors errors);

  Loop& loop_;
  net::HttpClient& http_;
  Log& log_;
  const Options options_;
  std::shared_ptr<kube::Client> cluster_;
  EngineConfig config_;
  SnapshotStore store_;
  std::optional<Pin> pin_;
  SourceAddresses addresses_;  // Those that the pin and the latest generations are of.
  uint64_t moved_at_ = 0;      // As in SavedState.
  Journal journal_;
  Announcer announcer_;
  OwnKeysListener own_keys_;
  EarlierSecrets earlier_secrets_;  // Outlives the sources, which add to it as they end.

  std::weak_ptr<rollout::FleetView> fleet_;  // Belongs to the sources that need it.
  SourceSet sources_;
  bool dirty_ = true;    // A source has taken something since the last verdict began.
  Timer start_timeout_;  // Until it ends, the first snapshot waits for sources that are silent.
  bool within_start_timeout_ = true;
  ReloadQueue queue_;
  std::optional<ReloadRequest> judging_;
  Timer step_;
  Timer trim_;
  StateKeeper keeper_;
  Previewer previewer_;
  Worker judge_;
};

}  // namespace hotconf
