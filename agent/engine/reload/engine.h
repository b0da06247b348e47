// The reload engine: sources in, snapshots out. It borrows a loop and a log, installs no signal
// handler and serves nothing.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/reload/feed_set.h"
#include "agent/engine/reload/journal.h"
#include "agent/engine/reload/preview.h"
#include "agent/engine/reload/status.h"
#include "agent/engine/reload/trial.h"
#include "agent/engine/state/state_keeper.h"
#include "config/store.h"

namespace hotconf {

struct EngineConfig {
  RulesPtr rules;
  std::vector<SourceSpec> sources;
  bool persist_secrets = false;
  bool manual_release = false;
  HistoryLimits history;
  rollout::FleetOptions fleet;  // A change waits for as long as any source uses the earlier one.
  // sourceTimeout: how long a start from saved state, or a reload, waits for a silent source.
  Duration source_timeout = std::chrono::seconds(10);
};

// The answer to a request. Errors mean that it was refused, or that a source could not be read or
// was set aside, so that not all that was asked for is in force.
struct ReloadOutcome {
  SnapshotPtr snapshot;  // In force afterwards.
  Errors errors;
  Errors warnings;
};

// Loop thread only, except for store(). No callback runs inside a call to the engine, and none may
// destroy it.
class Engine {
 public:
  using Done = std::function<void(const ReloadOutcome&)>;

  struct Options {
    StateDir* state = nullptr;  // Must outlive the engine. Without it, nothing is saved.
    // For judging another agent's sources: holds nothing back, obeys none of hotconf's own entries,
    // writes no Events, and waits for invalid content to be mended even at the start.
    bool advisory = false;
    // After each publication. Its generation may be the same as before.
    std::function<void(const SnapshotPtr&)> on_snapshot;
    // Something that the accessors report has changed.
    std::function<void()> on_status;
    // There is no valid configuration to start from. The engine goes on, in case one comes.
    std::function<void(const Errors&)> on_fatal;
  };

  Engine(const Connections& connections, Log& log, EngineConfig config, Options options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Reads every source again, whatever would otherwise put that off.
  void Reload(Done done);
  // The same with other sources and rules. Either they pass the verdict, `adopted` is called and
  // the snapshot follows, or the engine stays as it was.
  void Reconfigure(EngineConfig config, std::function<void()> adopted, Done done);
  // Before Reconfigure() names a source that needs a client. No source, running or on trial, may be
  // using an earlier one.
  void UseCluster(kube::Client& client);
  // Records a reload that failed before it reached the engine.
  void RecordRejection(const Errors& errors);
  // Pins an earlier generation in place of the sources, until Resume().
  void Rollback(uint64_t generation, Done done);
  void Resume(Done done);
  // Puts the held values in force.
  void Release(Done done = nullptr);
  // Halts, for the whole fleet, what sources with a `rollout` brought in between those generations.
  void Blame(const LocalFailure& failure);
  // What would come of an edit. Has no effect.
  void Preview(Proposal proposal, std::function<void(const hotconf::Preview&)> done);

  const SnapshotStore& store() const { return store_; }
  const History& history() const { return journal_.history(); }
  const std::optional<Pin>& pin() const { return pin_; }
  // Until a later attempt succeeds.
  const std::optional<Rejection>& last_rejection() const { return journal_.last_rejection(); }
  const Errors& warnings() const { return journal_.warnings(); }
  const ReloadCounts& counts() const { return journal_.counts(); }
  std::vector<SourceStatus> SourceStatuses() const;
  // What is wrong now, apart from last_rejection().
  Errors Problems() const;
  // The sources that keep the first snapshot from being made.
  std::vector<std::string> WaitingFor() const;
  std::vector<std::string> Notes() const;
  // Nothing without a state folder.
  std::optional<uint64_t> saved_generation() const;
  rollout::FleetOptions FleetOptionsInForce() const;

 private:
  struct Request {
    Trigger trigger = Trigger::kChange;
    uint64_t generation = 0;  // To roll back to.
    // Of a Reconfigure(): what is to replace config_ and feeds_.
    std::optional<EngineConfig> config;
    FeedSet feeds;
    std::function<void()> adopted;
    std::vector<Done> done;
    std::vector<std::string> unanswered;  // The sources that have yet to finish reading again.
  };

  bool started() const { return store_.Current()->generation > 0; }
  void Restore();
  FeedSet FeedsFor(const EngineConfig& config);
  void OnFeedEvent(Feed::Event event);

  // A request's way, in order.
  void RefreshThenEnqueue(Request request);
  void Enqueue(Request request);
  void Advance();
  void Begin(Request request);
  void Conclude(Request& request, const std::optional<Pin>& pin, const TrialResult& result);
  void Publish(Trigger trigger, const TrialResult& result);
  void Answer(const Request& request, Errors errors);

  Result<std::optional<Pin>> PinFor(const Request& request) const;
  void Obey(const Snapshot& snapshot);
  void Save();
  void NotifyStatus() const;

  Connections connections_;
  Log& log_;
  const Options options_;
  EngineConfig config_;
  SnapshotStore store_;
  Journal journal_;

  std::shared_ptr<const SavedState> saved_;  // Until the first snapshot.
  std::optional<Error> damaged_state_;       // Until the next reload.
  std::vector<std::string> read_afresh_;
  std::optional<Pin> pin_;
  // The qps and burst that the client has been given.
  std::pair<std::optional<int32_t>, std::optional<int32_t>> rate_;

  std::map<std::string, RolloutRecord> saved_rollouts_;
  std::weak_ptr<rollout::FleetView> fleet_;  // Belongs to the feeds that need it.
  FeedSet feeds_;
  bool dirty_ = true;    // A feed has taken something since the last trial began.
  bool patient_ = true;  // The first snapshot still waits for sources that are silent.
  std::optional<Request> refreshing_;
  std::deque<Request> requests_;
  std::optional<Request> on_trial_;
  Timer start_deadline_;
  Timer refresh_deadline_;
  Timer slight_trial_;
  Lifetime refresh_round_;
  Lifetime lifetime_;
  std::unique_ptr<StateKeeper> keeper_;
  Worker previews_;  // Apart from the trials, so that neither waits for the other.
  Worker trials_;
};

}  // namespace hotconf
